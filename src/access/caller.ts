import type { Tags } from '../registry/model.ts'

/** Tool patterns, each with a version constraint. */
export type Contract = Readonly<Record<string, string>>

/** Who asks. It comes from a token or from the host's code, never from arguments or model text. */
export interface Caller {
  /** Without one, the caller is the host itself, and sees every tool at `latest-stable`. */
  readonly consumer?: string
  /** The user on whose behalf the consumer acts. */
  readonly subject?: string
  /** These beat the consumer's configured tags. */
  readonly tags?: Tags
  readonly stage?: string
  /** A tool must fit each of these as well as the consumer's contract. */
  readonly narrowedTo?: readonly Contract[]
}
