interface Judged {
  readonly from: string
  readonly to: string
  readonly verdict: 'compatible' | 'breaking' | 'unknown'
  readonly compatible: boolean
}

/** The verdict on going from one version to another, in the same words in the console and on the command line. */
export function verdictSentence({ from, to, verdict, compatible }: Judged): string {
  if (verdict === 'compatible') return `Proved: every caller of ${from} keeps working with ${to}.`
  if (verdict === 'breaking') return `${to} breaks callers of ${from}.`
  const outcome = compatible ? 'and an admin has accepted it as compatible' : 'so it counts as a break'
  return `It could not be decided whether ${to} breaks callers of ${from}, ${outcome}.`
}
