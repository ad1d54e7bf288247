/** FNV-1a. Terms that only reorder a shortlist are kept as hashes, so a rare collision can only nudge an order. */
export function hashOf(term: string): number {
  let hash = 0x811c9dc5
  for (let at = 0; at < term.length; at++) hash = Math.imul(hash ^ term.charCodeAt(at), 0x01000193)
  return combineHashes(hash, 0)
}

/** The result has 30 bits, which the engine holds as a small integer. */
export function combineHashes(first: number, second: number): number {
  const hash = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b)
  return Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35) >>> 2
}
