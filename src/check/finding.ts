/** One thing that makes a check fail. */
export interface Finding {
  /** Stable and machine-readable, such as `bump_too_small`. */
  readonly rule: string
  readonly message: string
  readonly tool?: string
  readonly file?: string
  readonly line?: number
}
