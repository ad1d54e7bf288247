import { stem } from 'porter2'
import { GENERIC_STEMS, PARTICLES, STOP_WORDS } from './english.ts'
import { hashOf } from './term-table.ts'

export interface Word {
  /** As written, in lower case and without accents. */
  readonly form: string
  /** What is indexed and looked up. */
  readonly stem: string
  /** The stem's hash. */
  readonly hash: number
  /** A hash of this very form, or 0. A stemmer also merges words that differ: "general", "generate". */
  readonly exact: number
  /** A hash of the stem's first letters, or 0. Relatives share it that a stemmer keeps apart: "photo", "photograph". */
  readonly root: number
  /**
   * Only a `content` word is evidence that a tool fits. Chinese, Japanese and Korean are cut into each `character`
   * and each pair of neighbours, which counts as content.
   */
  readonly kind: 'content' | 'generic' | 'particle' | 'character'
  /** What it adds to the length of a text, in English words. */
  readonly length: number
}

const CJK_LETTERS = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー`
const CJK = new RegExp(`[${CJK_LETTERS}]`, 'u')
const CJK_RUNS = new RegExp(`([${CJK_LETTERS}]+)`, 'u')
const NOT_ASCII = /[\u0080-\uffff]/
const ASCII_TOKENS = /[A-Za-z0-9]+/g
const TOKENS = /[\p{L}\p{N}\p{M}]+/gu
// "parseHTMLToURLs2" is parse, HTML, To, URLs, 2.
const PARTS = /\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?[^\p{Lu}\p{N}]+|\p{N}+/gu
const LATIN_ACCENTS = /(?<=[a-z])\p{M}+/gu

const ROOT_LENGTH = 4
const MAX_TOKEN_LENGTH = 128
const MAX_REMEMBERED = 100_000

export const CHINESE_STOP_WORDS: ReadonlySet<string> = new Set(
  '请 我 你 您 的 了 吗 呢 吧 请问 请帮 帮我 帮忙 给我 我想 我要 想要 我的 我们 你好 谢谢 可以 需要 一下 一个 这个 那个 什么 怎么 如何'.split(
    ' ',
  ),
)

const remembered = new Map<string, readonly Word[]>()

/** The words of a text or an identifier, in order, without stop words. */
export function wordsOf(text: string): Word[] {
  const words: Word[] = []
  if (!NOT_ASCII.test(text)) {
    for (const token of text.match(ASCII_TOKENS) ?? []) addToken(words, token)
    return words
  }
  for (const token of text.normalize('NFKC').match(TOKENS) ?? []) {
    for (const run of token.split(CJK_RUNS)) {
      if (!CJK.test(run)) {
        addToken(words, run)
        continue
      }
      let previous = ''
      for (const character of run) {
        if (previous) addToken(words, previous + character)
        addToken(words, (previous = character))
      }
    }
  }
  return words
}

function addToken(words: Word[], token: string): void {
  if (token.length > MAX_TOKEN_LENGTH) return
  let analysed = remembered.get(token)
  if (!analysed) {
    if (remembered.size >= MAX_REMEMBERED) remembered.clear()
    // A long token is a slice that would keep its whole text alive; the copy does not.
    const copy = token.split('').join('')
    remembered.set(copy, (analysed = CJK.test(copy) ? analyseCjk(copy) : analyseToken(copy)))
  }
  for (const word of analysed) words.push(word)
}

function analyseCjk(form: string): Word[] {
  if (CHINESE_STOP_WORDS.has(form)) return []
  const kind = Array.from(form).length === 1 ? 'character' : 'content'
  return [{ form, stem: form, hash: hashOf(form), exact: 0, root: 0, kind, length: 0.25 }]
}

function analyseToken(token: string): Word[] {
  const parts = token.match(PARTS) ?? []
  const words = parts.flatMap((part) => analyseWord(part, 1))
  // "GitHub" and "S3" are also written as one word.
  return parts.length === 2 || parts.length === 3 ? [...words, ...analyseWord(token, 0)] : words
}

function analyseWord(written: string, length: number): Word[] {
  const form = written.toLowerCase().normalize('NFD').replace(LATIN_ACCENTS, '')
  if (STOP_WORDS.has(form)) return []
  const wordStem = stem(form)
  const isNumber = /^\d+$/.test(form)
  const isGeneric = isNumber || form.length === 1 || GENERIC_STEMS.has(wordStem)
  const kind = PARTICLES.has(form) ? 'particle' : isGeneric ? 'generic' : 'content'
  const exact = kind === 'content' ? hashOf(`=${form}`) : 0
  const root = exact && wordStem.length >= ROOT_LENGTH ? hashOf(`^${wordStem.slice(0, ROOT_LENGTH)}`) : 0
  return [{ form, stem: wordStem, hash: hashOf(wordStem), exact, root, kind, length }]
}
