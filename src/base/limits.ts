export interface Limits {
  readonly requestBytes: number
  readonly resultBytes: number
  /** Of large requests and results together, from their arrival until the answer has been written. */
  readonly bytesInFlight: number
  readonly definitionBytes: number
  /** Levels of objects and arrays in a definition, in arguments and in a result. */
  readonly nesting: number
}

const MIB = 2 ** 20

export const DEFAULT_LIMITS: Limits = {
  requestBytes: 8 * MIB,
  resultBytes: 32 * MIB,
  bytesInFlight: 192 * MIB,
  definitionBytes: MIB,
  nesting: 128,
}
