import { LRUCache } from 'lru-cache'
import { stringifyJson } from '../base/json.ts'
import { textTokenCounter } from '../base/tokens.ts'

export type TokenCounter = (value: unknown) => number

let loading: Promise<TokenCounter> | undefined

/** Counts the o200k tokens of a value's JSON. */
export function tokenCounter(): Promise<TokenCounter> {
  return (loading ??= textTokenCounter().then((countTokens) => {
    const counts = new LRUCache<string, number>({
      maxSize: 2 ** 23,
      sizeCalculation: (_count, text) => text.length,
      memoMethod: (text) => countTokens(text),
    })
    return (value) => counts.memo(stringifyJson(value))
  }))
}
