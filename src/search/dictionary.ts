import { CHINESE_STOP_WORDS, wordsOf, type Word } from './words.ts'

// Traditional Simplified [pin1 yin1] /gloss/gloss/
const ENTRY = /^(\S+) (\S+) \[+[^\]\n]*\]+ \/(.+)\//gm
const ASIDES = /\([^)]*\)|\[[^\]]*\]|(?:CL:|surname |variant of |abbr\. for |also pr\. )[^/]*|\bs(?:b|th)\b|[^ -~]/g
const HAN_RUNS = /\p{sc=Han}+/gu
const KANA = /[\p{sc=Hiragana}\p{sc=Katakana}]/u
const MAX_WORD_LENGTH = 6

export interface Translation {
  readonly chinese: string
  readonly english: readonly Word[]
}

export function isChinese(text: string): boolean {
  return text.search(HAN_RUNS) >= 0 && !KANA.test(text)
}

/** Chinese words with their English glosses, from the text of a CC-CEDICT file. */
export class Dictionary {
  readonly #glosses = new Map<string, string>()

  constructor(text: string) {
    for (const [, traditional = '', simplified = '', glosses = ''] of text.matchAll(ENTRY)) {
      this.#add(simplified, glosses)
      if (traditional !== simplified) this.#add(traditional, glosses)
    }
    if (this.#glosses.size === 0) {
      throw new Error('The dictionary has no CC-CEDICT entry, which is a line like "天氣 天气 [tian1 qi4] /weather/".')
    }
  }

  /** Cuts the Chinese in a text into its longest known words. */
  translate(text: string): Translation[] {
    const translations: Translation[] = []
    for (const run of text.match(HAN_RUNS) ?? []) {
      for (let at = 0; at < run.length;) {
        let chinese = run.slice(at, at + MAX_WORD_LENGTH)
        while (chinese.length > 1 && !this.#glosses.has(chinese)) chinese = chinese.slice(0, -1)
        at += chinese.length
        const glosses = this.#glosses.get(chinese)
        if (!glosses || CHINESE_STOP_WORDS.has(chinese)) continue
        const words = wordsOf(glosses.replace(ASIDES, ' ')).filter(({ kind }) => kind !== 'particle')
        translations.push({ chinese, english: [...new Map(words.map((word) => [word.stem, word])).values()] })
      }
    }
    return translations
  }

  #add(word: string, glosses: string): void {
    const earlier = this.#glosses.get(word)
    this.#glosses.set(word, earlier ? `${earlier}/${glosses}` : glosses)
  }
}
