import type {
  Block,
  Bridge,
  Consumer,
  Holder,
  IssuedToken,
  Managed,
  Origin,
  Policy,
  RecordedConfig,
  RegisteredLock,
  Rollout,
  SourceSettings,
  Stamp,
  Tool,
} from './model.ts'

/** The part of `Map` that the Catalog uses, so that a draft can stand in for it. */
export interface Table<Value> {
  get(key: string): Value | undefined
  set(key: string, value: Value): unknown
  delete(key: string): unknown
  keys(): Iterable<string>
  values(): Iterable<Value>
}

export interface Tables {
  readonly tools: Table<Tool>
  /** Tool ids, by `wireKey`. */
  readonly wireNames: Table<string>
  /** By pattern. */
  readonly blocks: Table<Block>
  readonly consumers: Table<Consumer>
  /** Each removed consumer as it last was, and when it was removed. */
  readonly departed: Table<Consumer & Pick<Stamp, 'time'>>
  /** By consumer name, so that a revocation outlives the consumer's removal from the config. */
  readonly revoked: Table<Stamp>
  readonly policies: Table<Policy>
  readonly bridges: Table<Bridge>
  readonly sources: Table<SourceSettings>
  /** By hash. */
  readonly tokens: Table<IssuedToken>
  /** By `keyOf`. */
  readonly holders: Table<Holder>
  /** The key of the last holder of each static token that there ever was. */
  readonly tokenMarks: Table<string>
  readonly rollouts: Table<Rollout>
  /** By consumer. */
  readonly locks: Table<readonly RegisteredLock[]>
  /** The last `apply` of each. */
  readonly repositories: Table<Stamp & Origin>
  /** By `keyOf`. */
  readonly managed: Table<Managed>
  /** Each config that there ever was, by digest, and the present one also under `IN_FORCE`. */
  readonly configs: Table<RecordedConfig>
}

/** The fold of the change log, and all that a call reads. */
export interface Catalog extends Tables {
  revision: number
}

export const IN_FORCE = 'in force'

export function emptyCatalog(): Catalog {
  return {
    revision: 0,
    tools: new Map(),
    wireNames: new Map(),
    blocks: new Map(),
    consumers: new Map(),
    departed: new Map(),
    revoked: new Map(),
    policies: new Map(),
    bridges: new Map(),
    sources: new Map(),
    tokens: new Map(),
    holders: new Map(),
    tokenMarks: new Map(),
    rollouts: new Map(),
    locks: new Map(),
    repositories: new Map(),
    managed: new Map(),
    configs: new Map(),
  }
}

/** Some frameworks turn `-` into `_`, so names that differ only there are one name. */
export function wireKey(wireName: string): string {
  return wireName.includes('-') ? wireName.replaceAll('-', '_') : wireName
}
