import { textTokenCounter } from '../base/tokens.ts'

/** No text has more characters to a token than this, but for long runs of one character, which are no use to a model. */
const MOST_CHARACTERS_PER_TOKEN = 12
const PIECE = 1000

/**
 * Whether a text has more tokens than the budget. Loading the tokenizer and counting both take long, so they are spared
 * wherever the text's length or a quick estimate settles it.
 */
export function exceeds(text: string, budget: number): boolean | Promise<boolean> {
  if (text.length * 3 <= budget) return false
  if (text.length > budget * MOST_CHARACTERS_PER_TOKEN) return true
  return highEstimate(text) > budget && piecewiseCounter().then((count) => count(text) > budget)
}

/** The tokenizer's time grows with the square of a run of one character, so a result is counted in pieces. */
async function piecewiseCounter(): Promise<(text: string) => number> {
  const count = await textTokenCounter()
  return (text) => {
    let tokens = 0
    for (let start = 0; start < text.length; start += PIECE) tokens += count(text.slice(start, start + PIECE))
    return tokens
  }
}

/** A new token begins where the kind of character changes, and every few characters within a run of one kind. */
function highEstimate(text: string): number {
  let [tokens, run, previous] = [0, 0, 0]
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index)
    const kind = code > 127 ? OTHER_SCRIPT : KINDS[code]!
    // A space, or a capital, goes into the token of the word that it begins.
    const goesOn = kind === previous || (kind === LOWER && (previous === UPPER || previous === SPACE))
    run = goesOn && run < RUN_LENGTHS[kind]! ? run + 1 : 1
    if (run === 1) tokens += kind === OTHER_SCRIPT ? 2 : 1
    previous = kind
  }
  return tokens
}

const [LOWER, UPPER, DIGIT, SPACE, SIGN, OTHER_SCRIPT] = [0, 1, 2, 3, 4, 5]
const RUN_LENGTHS = [3, 2, 3, 4, 2, 1]
const KINDS = Uint8Array.from({ length: 128 }, (_, code) => {
  const found = [/[a-z]/, /[A-Z]/, /\d/, / /].findIndex((kind) => kind.test(String.fromCharCode(code)))
  return [LOWER, UPPER, DIGIT, SPACE][found] ?? SIGN
})

/** The largest of `1..most` whose text keeps to the budget, or 1 if none does. A larger number must give a longer text. */
export async function largestWithin(budget: number, most: number, textOf: (size: number) => string): Promise<number> {
  const count = await piecewiseCounter()
  const fits = (size: number): boolean => {
    const text = textOf(size)
    return text.length <= budget * MOST_CHARACTERS_PER_TOKEN && count(text) <= budget
  }
  // Doubling first, so that no text is made that is far too long.
  let [low, high] = [1, 2]
  while (high <= most && fits(high)) [low, high] = [high, high * 2]
  for (high = Math.min(high, most + 1); high - low > 1;) {
    const middle = (low + high) >> 1
    if (fits(middle)) low = middle
    else high = middle
  }
  return low
}
