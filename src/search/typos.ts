import { stem } from 'porter2'

const LETTERS = 'abcdefghijklmnopqrstuvwxyz'
const VOWELS = 'aeiouy'
const KEYBOARD = ['qwertyuiop', 'asdfghjkl', 'zxcvbnm']
const SOUND_ALIKES = [VOWELS, 'csz', 'ckq', 'gj', 'mn']

/** For each letter, those that are typed in its place: its neighbours on the keyboard, and those that sound like it. */
const TYPED_INSTEAD = new Map(
  KEYBOARD.flatMap((keys, row) =>
    Array.from(keys, (letter, column) => {
      const near = (inRow: number, from: number, to: number) => KEYBOARD[inRow]?.slice(Math.max(from, 0), to + 1) ?? ''
      const neighbours =
        near(row - 1, column, column + 1) + near(row, column - 1, column + 1) + near(row + 1, column - 1, column)
      return [letter, new Set(neighbours + SOUND_ALIKES.filter((group) => group.includes(letter)).join(''))] as const
    }),
  ),
)

/** Whether a word is one that is worth correcting at all. */
export function isCorrectable(form: string): boolean {
  return /^[a-z]{4,24}$/.test(form)
}

/**
 * The known stems that are one typing mistake away from a word. A short word is one letter away from many real
 * ones, so it gets only the likeliest mistakes, unless it is the `onlyUnknownWord` in a request that is otherwise understood.
 */
export function corrections(word: string, onlyUnknownWord: boolean, isKnown: (stem: string) => boolean): string[] {
  const length = word.length + (onlyUnknownWord ? 1 : 0)
  for (const spellings of [swapsAndDoubles(word), otherEdits(word, length)]) {
    const found = new Set<string>()
    for (const spelling of spellings) {
      const candidate = stem(spelling)
      if (isKnown(candidate)) found.add(candidate)
    }
    if (found.size > 0) return [...found]
  }
  return []
}

function* swapsAndDoubles(word: string): Generator<string> {
  for (let at = 1; at < word.length; at++) {
    const [before, previous, letter, after] = [word.slice(0, at - 1), word[at - 1]!, word[at]!, word.slice(at + 1)]
    yield previous === letter ? before + letter + after : before + letter + previous + after
    yield before + previous + letter + letter + after
  }
}

// The first letter is seldom mistyped, and changing it mostly gives another word: "flight", "light", "slight".
function* otherEdits(word: string, length: number): Generator<string> {
  if (length < 5) return
  for (let at = 1; at <= word.length; at++) {
    const [before, rest, after] = [word.slice(0, at), word.slice(at), word.slice(at + 1)]
    for (const letter of length < 6 ? VOWELS : LETTERS) yield before + letter + rest
    if (length < 6 || !rest) continue
    yield before + after
    for (const letter of length < 9 ? TYPED_INSTEAD.get(word[at]!)! : LETTERS) yield before + letter + after
  }
}
