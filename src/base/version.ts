import { createRequire } from 'node:module'

export const TOOLCRIB_VERSION = (createRequire(import.meta.url)('toolcrib/package.json') as { version: string }).version
