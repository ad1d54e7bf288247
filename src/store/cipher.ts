import { createCipheriv, createDecipheriv } from 'node:crypto'

export const NONCE_BYTES = 12
const TAG_BYTES = 16

/** AES-256-GCM. No nonce may be used twice with one key. `binding` is not stored, and decrypting needs the same. */
export function encrypt(key: Uint8Array, nonce: Uint8Array, text: string, binding = ''): Buffer {
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(binding))
  return Buffer.concat([cipher.update(text), cipher.final(), cipher.getAuthTag()])
}

/** Throws if the bytes, the key or the binding are not the ones that `encrypt` had. */
export function decrypt(key: Uint8Array, nonce: Uint8Array, bytes: Uint8Array, binding = ''): string {
  const decipher = createDecipheriv('aes-256-gcm', key, nonce, { authTagLength: TAG_BYTES })
  decipher.setAAD(Buffer.from(binding)).setAuthTag(bytes.subarray(-TAG_BYTES))
  return Buffer.concat([decipher.update(bytes.subarray(0, -TAG_BYTES)), decipher.final()]).toString()
}
