import type { ModelReport } from './model.ts'
import type { RetrievalReport } from './retrieval.ts'

export interface Report extends RetrievalReport {
  readonly cases: number
  readonly tools: number
  readonly limit: number
  readonly model: ModelReport | undefined
  readonly confusable: readonly {
    readonly tools: readonly string[]
    readonly similarity: number
    readonly differences: readonly string[]
  }[]
}

export interface Thresholds {
  readonly minRecall?: number
  readonly minSelection?: number
  readonly minArguments?: number
  readonly maxConfusable?: number
}

export function percent(share: number | undefined): string {
  return share === undefined ? '-' : `${(share * 100).toFixed(1)}%`
}

/** Why the report fails. A threshold on something that no case measured fails too. */
export function shortfallsOf({ recall, model, confusable }: Report, thresholds: Thresholds): string[] {
  const atLeast = (what: string, share: number | undefined, least: number | undefined): string[] => {
    if (least === undefined) return []
    if (share === undefined) return [`No case measures ${what}.`]
    // A mean of fractions can fall a rounding error short of a threshold that it meets.
    return share + 1e-9 < least ? [`${percent(share)} ${what} is under the ${percent(least)} required.`] : []
  }
  const { maxConfusable = Infinity } = thresholds
  return [
    ...atLeast('recall', recall, thresholds.minRecall),
    ...atLeast('tool selection', model?.dynamic.selection, thresholds.minSelection),
    ...atLeast('argument correctness', model?.dynamic.arguments, thresholds.minArguments),
    ...(confusable.length > maxConfusable
      ? [`Confusable pairs: ${confusable.length}, over the ${maxConfusable} allowed.`]
      : []),
  ]
}
