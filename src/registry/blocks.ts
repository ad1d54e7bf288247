import type { Catalog } from './catalog.ts'
import type { Block } from './model.ts'
import { compilePattern } from './pattern.ts'

/** The block that stops a tool of this id, whether or not there is such a tool. */
export function blockOf({ blocks }: Catalog, id: string): Block | undefined {
  for (const block of blocks.values()) if (compilePattern(block.pattern)(id)) return block
  return undefined
}
