let loading: Promise<(text: string) => number> | undefined

/** Counts the o200k tokens of a text. The tokenizer is large, so it is loaded on first use. */
export function textTokenCounter(): Promise<(text: string) => number> {
  // A text may quote a special token, which is text like any other here.
  return (loading ??= import('gpt-tokenizer/encoding/o200k_base').then(
    ({ countTokens }) =>
      (text) =>
        countTokens(text, { disallowedSpecial: new Set() }),
  ))
}
