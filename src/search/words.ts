import { stem } from 'porter2'
import { GENERIC_STEMS, PARTICLES, STOP_WORDS } from './english.ts'
import { combineHashes, hashOf } from './term-hash.ts'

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
  /** What it adds to the length of a text: `WHOLE_WORD`, less for a character, nothing for another word's second spelling. */
  readonly length: number
}

export const WHOLE_WORD = 4

const CJK_LETTERS = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー`
const CJK = new RegExp(`[${CJK_LETTERS}]`, 'u')
const CJK_RUNS = new RegExp(`([${CJK_LETTERS}]+)`, 'u')
const PLAIN_WORD = /^[A-Za-z][a-z]*$/
const ASCII_TOKENS = /[A-Za-z\d]+/g
const NOT_ASCII = /[^\t-~]/
const TOKENS = /[\p{L}\p{N}\p{M}]+/gu
// "parseHTMLToURLs2" is parse, HTML, To, URLs, 2.
const PARTS = /\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?[^\p{Lu}\p{N}]+|\p{N}+/gu
const LATIN_ACCENTS = /(?<=[a-z])\p{M}+/gu

const ROOT_LENGTH = 4
const MAX_TOKEN_LENGTH = 128

export const CHINESE_STOP_WORDS: ReadonlySet<string> = new Set(
  '请 我 你 您 的 了 吗 呢 吧 请问 请帮 帮我 帮忙 给我 我想 我要 想要 我的 我们 你好 谢谢 可以 需要 一下 一个 这个 那个 什么 怎么 如何'.split(
    ' ',
  ),
)

/** The words of a text or an identifier, in order, without stop words. */
export function wordsOf(text: string): Word[] {
  return tokensOf(text).flatMap(wordsOfToken)
}

/** A namespace's words are terms apart, so that a namespace `weather` does not make that word common. */
export function namespaceTerm(wordStem: string): string {
  return `@${wordStem}`
}

/** The runs of letters and digits in a text. Chinese, Japanese and Korean give each character and each pair. */
export function tokensOf(text: string): string[] {
  if (!NOT_ASCII.test(text)) return text.match(ASCII_TOKENS) ?? []
  const runs = (text.normalize('NFKC').match(TOKENS) ?? []).flatMap((token) => token.split(CJK_RUNS))
  return runs.flatMap((run) => (CJK.test(run) ? charactersAndPairs(run) : run))
}

function charactersAndPairs(run: string): string[] {
  return Array.from(run).flatMap((character, at, all) => (at > 0 ? [all[at - 1] + character, character] : character))
}

export function wordsOfToken(token: string): Word[] {
  if (token.length > MAX_TOKEN_LENGTH) return []
  if (PLAIN_WORD.test(token)) return analyseWord(token.toLowerCase(), WHOLE_WORD)
  return CJK.test(token) ? analyseCjk(token) : analyseToken(token)
}

function analyseCjk(form: string): Word[] {
  if (CHINESE_STOP_WORDS.has(form)) return []
  const kind = Array.from(form).length === 1 ? 'character' : 'content'
  return [{ form, stem: form, hash: hashOf(form), exact: 0, root: 0, kind, length: 1 }]
}

function analyseToken(token: string): Word[] {
  const parts = token.match(PARTS) ?? []
  const formOf = (written: string) => written.toLowerCase().normalize('NFD').replace(LATIN_ACCENTS, '')
  const words = parts.flatMap((part) => analyseWord(formOf(part), WHOLE_WORD))
  // "GitHub" and "S3" are also written as one word.
  return parts.length === 2 || parts.length === 3 ? [...words, ...analyseWord(formOf(token), 0)] : words
}

function analyseWord(form: string, length: number): Word[] {
  if (STOP_WORDS.has(form)) return []
  const wordStem = stem(form)
  const isNumber = /^\d+$/.test(form)
  const isGeneric = isNumber || form.length === 1 || GENERIC_STEMS.has(wordStem)
  const kind = PARTICLES.has(form) ? 'particle' : isGeneric ? 'generic' : 'content'
  const exact = kind === 'content' ? combineHashes(hashOf(form), 1) : 0
  const root = exact && wordStem.length >= ROOT_LENGTH ? combineHashes(hashOf(wordStem.slice(0, ROOT_LENGTH)), 2) : 0
  return [{ form, stem: wordStem, hash: hashOf(wordStem), exact, root, kind, length }]
}
