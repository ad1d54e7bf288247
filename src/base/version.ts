import { createRequire } from 'node:module'

export const TOOLCRIB_VERSION = (createRequire(import.meta.url)('../../package.json') as { version: string }).version
