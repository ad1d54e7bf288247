import { LRUCache } from 'lru-cache'
import { stringifyJson } from '../base/json.ts'

export type TokenCounter = (value: unknown) => number

let loading: Promise<TokenCounter> | undefined

/** Counts the o200k tokens of a value's JSON. The tokenizer is large, so it is loaded on first use. */
export function tokenCounter(): Promise<TokenCounter> {
  return (loading ??= import('gpt-tokenizer/encoding/o200k_base').then(({ countTokens }) => {
    const counts = new LRUCache<string, number>({
      maxSize: 2 ** 23,
      sizeCalculation: (_count, text) => text.length,
      // A description may quote a special token, which is text like any other here.
      memoMethod: (text) => countTokens(text, { disallowedSpecial: new Set() }),
    })
    return (value) => counts.memo(stringifyJson(value))
  }))
}
