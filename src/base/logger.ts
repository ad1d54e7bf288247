import type { JsonObject } from './json.ts'

type Log = (fields: JsonObject, message: string) => void

/** The part of pino's interface that toolcrib uses. Arguments, results and secrets are never logged. */
export interface Logger {
  readonly debug: Log
  readonly info: Log
  readonly warn: Log
  readonly error: Log
}

const ignore: Log = () => {}

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore }
