import type * as Library from '../../src/index.ts'

/** The built package, as users run it. */
export const LIBRARY = new URL('../../dist/index.js', import.meta.url).href

export const { compareTools, createCrib, suggestBridge } = (await import(LIBRARY)) as typeof Library
