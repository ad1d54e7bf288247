// Each function gives the logarithm of an e-process: how well a mixture of alternatives predicted the calls, over how
// well the best-fitting "no worse" explains them in hindsight. While the candidate is no worse, the chance that it ever
// reaches 1/α is at most α (Ville's inequality), however often it is looked at. It needs only sums.

export interface Rate {
  readonly hits: number
  readonly total: number
}

/** That the candidate's rate is above the baseline's. */
export function evidenceOfExcess(candidate: Rate, baseline: Rate): number {
  if (candidate.hits * baseline.total <= baseline.hits * candidate.total) return -Infinity
  const both = { hits: candidate.hits + baseline.hits, total: candidate.total + baseline.total }
  // The priors decide only how soon a fault is found: a baseline mostly fails seldom, and a candidate at any rate.
  return logMixture(candidate, 1, 2) + logMixture(baseline, 0.5, 5) - logLikelihood(both, both.hits / both.total)
}

/** That a rate is above a fixed limit. */
export function evidenceAbove(rate: Rate, limit: number): number {
  return rate.hits <= limit * rate.total ? -Infinity : logMixture(rate, 1, 2) - logLikelihood(rate, limit)
}

function logLikelihood({ hits, total }: Rate, chance: number): number {
  return hits * Math.log(chance) + (hits === total ? 0 : (total - hits) * Math.log1p(-chance))
}

/** The likelihood, averaged over a Beta(a, b) prior. */
function logMixture({ hits, total }: Rate, a: number, b: number): number {
  return logBeta(a + hits, b + total - hits) - logBeta(a, b)
}

function logBeta(a: number, b: number): number {
  return logGamma(a) + logGamma(b) - logGamma(a + b)
}

/** Stirling's series, which from 7 on is right to seven places. */
function logGamma(x: number): number {
  if (x < 7) return logGamma(x + 1) - Math.log(x)
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + 1 / (12 * x) - 1 / (360 * x ** 3)
}
