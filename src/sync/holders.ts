import { createHmac, hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { hashToken } from '../access/tokens.ts'
import { canonicalJson } from '../base/json.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import type { Draft } from '../registry/draft.ts'
import { keyOf, type Holder } from '../registry/model.ts'

/** Turns a token's hash into what the log knows it by. */
export type Mark = (tokenHash: string) => string

/** A person may choose a token that can be guessed, so it takes the store's key to test a guess against the log. */
export function markWith(secret: Uint8Array): Mark {
  const key = createHmac('sha256', secret).update('static tokens').digest('hex')
  // Asked for on every request.
  const marks = new LRUCache<string, string>({
    max: 10_000,
    memoMethod: (tokenHash) => hash('sha256', key + tokenHash),
  })
  return (tokenHash) => marks.memo(tokenHash)
}

/** Whom a config lets in, by `keyOf`. Its variables are set, or no server would have taken it. */
export function holdersOf({ config, env }: LoadedConfig, markOf: Mark): Map<string, Holder> {
  const marked = (token: string | undefined) =>
    token === undefined ? undefined : markOf(hashToken(fillVariables(token, env).value.trim()))
  const consumers = Object.entries(config.consumers ?? {}).flatMap(([name, { token }]): Holder[] =>
    token === undefined ? [] : [{ kind: 'consumer', name, grant: { consumer: name }, mark: marked(token) }],
  )
  const operators = Object.entries(config.operators ?? {}).map(
    ([name, { role, namespaces, token, claims }]): Holder => {
      return { kind: 'operator', name, grant: { operator: name, role, namespaces }, mark: marked(token), claims }
    },
  )
  return new Map([...consumers, ...operators].map((holder) => [keyOf(holder), holder]))
}

/** Makes these all the holders. A token that another has replaced stays ended, unless it `mayReturn`. */
export function recordHolders(
  draft: Draft,
  wanted: ReadonlyMap<string, Holder>,
  mayReturn: (holder: Holder) => boolean,
): void {
  const { holders, tokenMarks } = draft.catalog
  const gone = [...holders.values()].filter((holder) => !wanted.has(keyOf(holder)))
  for (const { kind, name } of gone) draft.add({ type: 'holder-removed', kind, name })
  for (const [key, holder] of wanted) {
    const current = holders.get(key)
    const wasItsOwn = holder.mark !== undefined && tokenMarks.get(holder.mark) === key
    const next = wasItsOwn && current?.mark && !mayReturn(holder) ? { ...holder, mark: current.mark } : holder
    if (canonicalJson(next) !== canonicalJson(current)) draft.add({ type: 'holder-set', ...next })
  }
}
