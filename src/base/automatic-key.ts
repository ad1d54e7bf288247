/** Marks an idempotency key that a client made up, which nobody asked for and which must therefore never cost a call. */
export const AUTOMATIC_KEY_PREFIX = 'toolcrib-auto:'
