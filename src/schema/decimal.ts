import { isNumeric, type Numeric } from './keywords.ts'

/** Exact on the numbers as they are written, so 19.99 is a multiple of 0.01. */
export function isMultipleOf(value: Numeric, divisor: Numeric): boolean {
  if (!isNumeric(value) || divisor <= 0) return false
  if (Number.isSafeInteger(value) && Number.isSafeInteger(divisor)) return Number(value) % Number(divisor) === 0
  const [a, b] = [toDecimal(value), toDecimal(divisor)]
  const scale = 10n ** BigInt(Math.abs(a.exponent - b.exponent))
  return (a.exponent > b.exponent ? (a.digits * scale) % b.digits : a.digits % (b.digits * scale)) === 0n
}

/** The number is `digits` times ten to the `exponent`. */
export function toDecimal(value: Numeric): { digits: bigint; exponent: number } {
  if (typeof value === 'bigint') return { digits: value, exponent: 0 }
  const [mantissa = '', exponent = 0] = String(value).split('e')
  const [whole = '', fraction = ''] = mantissa.split('.')
  return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length }
}

/** Exact on the numbers as they are written, so 19.99 times 100 is 1999. An integer that a double would round is a `bigint`. */
export function multiply(value: Numeric, factor: Numeric): Numeric {
  if (typeof value === 'number' && typeof factor === 'number') {
    // Whole numbers of up to 15 digits are exact in a double, and their quotient is rounded once. That spares the text.
    const ours = shiftOf(value)
    const theirs = shiftOf(factor)
    const product = Math.round(value * ours) * Math.round(factor * theirs)
    if (Math.abs(product) < 1e15) return product / (ours * theirs)
  }
  const [a, b] = [toDecimal(value), toDecimal(factor)]
  const [digits, exponent] = [a.digits * b.digits, a.exponent + b.exponent]
  const nearest = Number(`${digits}e${exponent}`)
  if (Math.abs(nearest) <= Number.MAX_SAFE_INTEGER) return nearest
  const scale = 10n ** BigInt(Math.abs(exponent))
  return exponent < 0 ? digits / scale : digits * scale
}

/** The least power of ten that makes a number whole, or NaN if it has more than nine decimal places. */
function shiftOf(value: number): number {
  for (let shift = 1; shift <= 1e9; shift *= 10) if (Math.round(value * shift) / shift === value) return shift
  return Number.NaN
}
