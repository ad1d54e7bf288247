import { resolve } from 'node:path'
import { WEB_ADDRESS } from '../base/addresses.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { DEFAULT_LIMITS } from '../base/limits.ts'
import { silentLogger } from '../base/logger.ts'
import { operationsIn } from '../check/api-document.ts'
import type { ToolEntry } from '../check/entry.ts'
import { readBytes, shownPath } from '../config/text-file.ts'
import { DEFAULT_TIMEOUT_MS, withDeadline } from '../sources/deadline.ts'
import { HttpSender } from '../sources/http/sender.ts'
import { filesOnDisk } from '../sources/openapi/files-on-disk.ts'
import { filesOnWeb } from '../sources/openapi/files-on-web.ts'

/** The operations of the OpenAPI document at a path or a URL. `headers` are sent only to that URL's origin. */
export async function operationsAt(address: string, headers?: Record<string, string>): Promise<ToolEntry[]> {
  if (!WEB_ADDRESS.test(address))
    return operationsIn(readBytes(address), shownPath(address), filesOnDisk(resolve(address)))
  const location = new URL(address)
  // A URL's query or password may be a secret.
  const name = location.origin + location.pathname
  const ignore = (): void => {}
  const client = new HttpSender(headers, {
    name,
    baseDir: process.cwd(),
    limits: DEFAULT_LIMITS,
    timeoutMs: DEFAULT_TIMEOUT_MS,
    logger: silentLogger,
    redact: (text) => text,
    onToolsChanged: ignore,
    onHealthChanged: ignore,
    onNotification: ignore,
  })
  try {
    return await withDeadline(DEFAULT_TIMEOUT_MS, undefined, async (cancellation) => {
      const files = filesOnWeb(location, location.origin, client, cancellation)
      return operationsIn(await files.readFirst(), name, files)
    })
  } catch (cause) {
    if (cause instanceof ToolcribError) throw cause
    throw new ToolcribError('unavailable', 'server_unavailable', `${name}: ${messageOf(cause)}`, { cause })
  } finally {
    await client.close()
  }
}
