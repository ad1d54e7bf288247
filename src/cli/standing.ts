import type { Standing } from '../resolver/standing.ts'
import type { Cell, Style } from './output.ts'

const STYLES: Readonly<Record<Standing, Style>> = {
  released: 'green',
  deprecated: 'yellow',
  candidate: 'cyan',
  held: 'yellow',
  bridged: 'green',
  'partly-served': 'yellow',
  drifted: 'red',
  absent: 'dim',
  'rolled-back': 'red',
  retired: 'dim',
  blocked: 'red',
}

export function standingCell(standing: Standing): Cell {
  return { text: standing, style: STYLES[standing] }
}
