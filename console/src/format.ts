const whole = new Intl.NumberFormat('en')
const brief = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })
const shares = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 })
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const

export const count = (value: number): string => whole.format(value)
export const roughly = (value: number): string => compact.format(value)
export const amount = (value: number): string => brief.format(value)
export const percent = (share: number): string => (share > 0 && share < 0.0005 ? '<0.1%' : shares.format(share))
export const duration = (ms: number): string => (ms < 1000 ? `${brief.format(ms)} ms` : `${brief.format(ms / 1000)} s`)

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`
}

export function ago(time: string): string {
  const elapsed = Date.now() - Date.parse(time)
  const [unit, size] = UNITS.find(([, each]) => elapsed >= each) ?? []
  return size && elapsed >= 5000 ? `${Math.floor(elapsed / size)} ${unit} ago` : 'just now'
}

/** Local time, with the day where it is not today. */
export function clock(time: string | number): string {
  const date = new Date(time)
  const hour = date.toLocaleTimeString('en-GB')
  if (date.toDateString() === new Date().toDateString()) return hour
  return `${date.toLocaleDateString('en-GB', { day: 'numeric', month: 'short' })} ${hour}`
}

export function pairs(values: Readonly<Record<string, string>> = {}): string {
  return Object.entries(values)
    .map((pair) => pair.join('='))
    .join(', ')
}

/** Reads `tenant=acme, region=eu`. */
export function parsePairs(text = ''): Record<string, string> | undefined {
  const read = text.split(',').flatMap((pair): [string, string][] => {
    const [name = '', ...value] = pair.split('=')
    return name.trim() ? [[name.trim(), value.join('=').trim()]] : []
  })
  return read.length > 0 ? Object.fromEntries(read) : undefined
}
