const MAX_QUERY_CHARACTERS = 2000

/** Of a long query both ends are read, since the request comes before or after what was pasted. */
export function shorten(query: string): string {
  const text = query.trim()
  const half = MAX_QUERY_CHARACTERS / 2
  return text.length > MAX_QUERY_CHARACTERS ? `${text.slice(0, half)}\n${text.slice(-half)}` : text
}
