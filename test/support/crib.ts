import { onTestFinished } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { createCrib, type CribOptions } from '../../src/index.ts'

/** A library registry that is closed when the test ends. */
export async function openCrib(options: CribOptions = {}) {
  const crib = await createCrib({ logger: silentLogger, ...options })
  onTestFinished(() => crib.close())
  return crib
}

/** An object schema of string properties; a name that ends in "?" is optional. */
export function takes(...keys: string[]) {
  return {
    type: 'object',
    properties: Object.fromEntries(keys.map((key) => [key.replace('?', ''), { type: 'string' }])),
    required: keys.filter((key) => !key.endsWith('?')),
  }
}

/** A tool result's text, with what toolcrib says of the call. */
export function answerOf(result: any): { text: string; code?: string; version?: string; tool?: string; id?: string } {
  return { text: result.content.map((block) => block.text).join(''), ...result._meta?.['dev.toolcrib/call'] }
}

/** Loads tools as a model would see them, and gives a function that calls one against what was seen. */
export async function load(task, ...preload: string[]) {
  const turn = await task.turn({ format: 'mcp', preload })
  return async (
    args?: unknown,
    { name = turn.loaded[0]?.name, signal }: { name?: string; signal?: AbortSignal } = {},
  ) => answerOf((await turn.run([{ name, arguments: args }], { signal }))[0])
}
