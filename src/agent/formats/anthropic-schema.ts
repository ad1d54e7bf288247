import { projector } from '../projection/project.ts'
import type { SchemaSize, StrictRules } from '../projection/strict.ts'

const KEYS = /^[\w.-]{1,64}$/
const FORMATS = new Set<unknown>('date-time time date duration email hostname uri ipv4 ipv6 uuid'.split(' '))

function allows(sizes: readonly SchemaSize[]): boolean {
  const total = (key: keyof SchemaSize): number => sizes.reduce((sum, size) => sum + size[key], 0)
  return sizes.length <= 20 && total('optional') <= 24 && total('unions') <= 16
}

const strict: StrictRules = {
  requiresAll: false,
  allowsRecursion: false,
  keeps(keyword, value) {
    if (keyword === 'format') return FORMATS.has(value)
    return keyword === 'minItems' ? Number(value) <= 1 : keyword === 'enum' || keyword === 'const'
  },
  fits: (size) => allows([size]),
}

/** What Anthropic's API asks of tools. */
export const anthropicSchemas = {
  maxTools: 512,
  project: projector({ keys: KEYS }),
  strict: { project: projector({ keys: KEYS, strict }), allows },
}
