import type { Catalog } from './catalog.ts'

/**
 * Whether a source is the one of its namespace that releases by default. `sharing` is all that the namespace is to
 * have, as they are written. Their order decides only while none is on record: a deployment that joins another is there
 * to be tried, wherever it stands in the file.
 */
export function isPrimarySource(
  { sources }: Catalog,
  { name, namespace }: { name: string; namespace: string },
  sharing: readonly string[],
): boolean {
  if (sharing.length === 1) return true
  const senior = [...sources.values()].find(
    (source) => source.namespace === namespace && !source.standIn && sharing.includes(source.name),
  )
  return senior ? senior.name === name && senior.release === 'auto' : sharing[0] === name
}
