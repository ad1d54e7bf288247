import { createHmac, timingSafeEqual } from 'node:crypto'

/**
 * Signs a text that a client keeps for us, so that any node with the key can trust it when it comes back.
 * `binding` says what it is for and whose it is. The text is not hidden.
 */
export function seal(key: Uint8Array, binding: string, text: string, expires: number): string {
  const body = `${Buffer.from(text).toString('base64url')}.${Math.ceil(expires).toString(36)}`
  return `${body}.${sign(key, binding, body)}`
}

/** The sealed text, unless it was changed, has expired or has another binding. */
export function unseal(key: Uint8Array, binding: string, sealed: string, now: number): string | undefined {
  const [text = '', expires = ''] = sealed.split('.', 2)
  const body = `${text}.${expires}`
  const expected = Buffer.from(`${body}.${sign(key, binding, body)}`)
  const given = Buffer.from(sealed)
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined
  return now < Number.parseInt(expires, 36) ? Buffer.from(text, 'base64url').toString() : undefined
}

function sign(key: Uint8Array, binding: string, body: string): string {
  return createHmac('sha256', key).update(`${body}\n${binding}`).digest().subarray(0, 18).toString('base64url')
}
