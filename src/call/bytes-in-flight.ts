import { ByteBudget } from '../base/byte-budget.ts'
import type { Limits } from '../base/limits.ts'

export interface BytesInFlight {
  readonly requests: ByteBudget
  readonly results: ByteBudget
}

/** A request is held until its result is there. With one budget for both, requests could leave no room for results. */
export function bytesInFlightOf({ bytesInFlight }: Limits): BytesInFlight {
  return { requests: new ByteBudget(bytesInFlight / 3), results: new ByteBudget((2 * bytesInFlight) / 3) }
}
