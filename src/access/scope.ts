import { ToolcribError } from '../base/errors.ts'
import type { Catalog } from '../registry/catalog.ts'
import { bothConstraints, LATEST_STABLE, parseConstraint, type Constraint } from '../registry/constraint.ts'
import { DEFAULT_POOL, hasTags, type Tags } from '../registry/model.ts'
import { compilePatterns, PatternMap } from '../registry/pattern.ts'
import type { ConsumerSpec } from '../registry/specs/consumer.ts'
import type { Caller, Contract } from './caller.ts'
import { pendingOf } from './pending-config.ts'

/** Why a caller may not use a tool. */
export type Denial = 'denied' | 'not-in-contract' | 'arrived-later' | 'not-in-stage' | 'not-requested'

interface ContractRules {
  readonly contract: PatternMap<Constraint>
  readonly patterns: readonly string[]
  readonly denies: (id: string) => boolean
  readonly stages: ReadonlyMap<string, (id: string) => boolean>
}

const HOST: ConsumerSpec = { tools: { '*': LATEST_STABLE.text } }
const NO_TAGS: Tags = {}

/** What one caller is granted now: its consumer's contract, narrowed by its stage and by what it asked for. */
export class Scope {
  readonly caller: Caller
  readonly spec: ConsumerSpec
  readonly tags: Tags
  readonly pool: string
  /** The same caller under a config that waits for the store. */
  readonly pending: Scope | undefined
  readonly #tools: Catalog['tools']
  readonly #rules: ContractRules
  readonly #inStage: ((id: string) => boolean) | undefined

  /** Throws `forbidden` for a consumer or stage that is unknown, or a consumer that is revoked. */
  constructor(catalog: Catalog, caller: Caller) {
    const spec = caller.consumer === undefined ? HOST : activeConsumer(catalog, caller.consumer)
    this.caller = caller
    this.spec = spec
    this.tags = spec.tags && caller.tags ? { ...spec.tags, ...caller.tags } : (caller.tags ?? spec.tags ?? NO_TAGS)
    this.pool = spec.pools?.find(({ match }) => hasTags(this.tags, match))?.pool ?? spec.pool ?? DEFAULT_POOL
    this.#tools = catalog.tools
    this.#rules = rulesOf(spec)
    const pending = pendingOf(catalog)
    this.pending = pending && new Scope(pending, caller)
    if (caller.stage === undefined) return
    this.#inStage = this.#rules.stages.get(caller.stage)
    if (!this.#inStage) {
      throw new ToolcribError(
        'forbidden',
        'forbidden',
        `This caller has no stage named ${JSON.stringify(caller.stage)}.`,
      )
    }
  }

  /** No tool outside these patterns is granted. */
  get patterns(): readonly string[] {
    return this.#rules.patterns
  }

  /** The contract's entry that applies to a tool. */
  patternFor(id: string): string | undefined {
    return this.#rules.contract.best(id)?.pattern
  }

  /** The versions of a tool that this caller may ask for, within `asked` if that is given. */
  grant(id: string, asked?: Constraint): Constraint | Denial {
    const entry = this.#rules.contract.best(id)
    if (!entry) return 'not-in-contract'
    if (this.#rules.denies(id)) return 'denied'
    const { pattern, value: granted } = entry
    // A new tool starts at 1.0.0, and so would fit a pin that was meant to let nothing change.
    if (granted.kind === 'pinned' && this.#tools.get(id)?.arrival?.pins.includes(`${pattern}@${granted.text}`))
      return 'arrived-later'
    if (this.#inStage && !this.#inStage(id)) return 'not-in-stage'
    const pending = this.pending?.grant(id)
    if (typeof pending === 'string') return pending
    for (const contract of this.caller.narrowedTo ?? []) {
      const narrowed = compileContract(contract).best(id)?.value
      if (!narrowed) return 'not-requested'
      asked = asked ? bothConstraints(narrowed, asked) : narrowed
    }
    if (!asked) return granted
    // The host's `latest-stable` is a default, not a limit.
    return this.spec === HOST ? asked : bothConstraints(granted, asked)
  }

  /** Whether a `deny` names the tool, be it in the contract or not. */
  denies(id: string): boolean {
    return this.#rules.denies(id) || this.pending?.denies(id) === true
  }

  /** A `deny` of single tools does not take the namespace away. */
  grantsNamespace(namespace: string): boolean {
    // No tool has this name, so only a pattern for the whole namespace fits it.
    return typeof this.grant(`${namespace}.\0`) !== 'string'
  }

  /** Reads `caller.subject`, `caller.consumer`, `caller.stage` or `caller.tags.NAME`. An empty value is none. */
  identity(path: string): string | undefined {
    const [, field, tag] = path.split('.') as [string, 'subject' | 'consumer' | 'stage' | 'tags', string]
    if (field !== 'tags') return this.caller[field] || undefined
    return (Object.hasOwn(this.tags, tag) && this.tags[tag]) || undefined
  }
}

/** Refuses a consumer that is unknown or revoked, and an unknown stage. */
export function requireScope(catalog: Catalog, caller: Caller): Scope {
  return new Scope(catalog, caller)
}

function activeConsumer(catalog: Catalog, name: string): ConsumerSpec {
  const consumer = catalog.consumers.get(name)
  if (!consumer)
    throw new ToolcribError('forbidden', 'unknown_consumer', `No consumer is named ${JSON.stringify(name)}.`)
  if (catalog.revoked.get(name)) throw new ToolcribError('forbidden', 'revoked', `The consumer "${name}" is revoked.`)
  return consumer.spec
}

// Specs and contracts are replaced, never changed, so what is compiled from one cannot go stale.
const compiledRules = new WeakMap<ConsumerSpec, ContractRules>()
const compiledContracts = new WeakMap<Contract, PatternMap<Constraint>>()

function rulesOf(spec: ConsumerSpec): ContractRules {
  let rules = compiledRules.get(spec)
  if (!rules) {
    const { tools = {}, deny = [], stages = {} } = spec
    rules = {
      contract: compileContract(tools),
      patterns: Object.keys(tools),
      denies: compilePatterns(deny),
      stages: new Map(Object.entries(stages).map(([name, patterns]) => [name, compilePatterns(patterns)])),
    }
    compiledRules.set(spec, rules)
  }
  return rules
}

function compileContract(contract: Contract): PatternMap<Constraint> {
  let compiled = compiledContracts.get(contract)
  if (!compiled) {
    compiled = new PatternMap(Object.entries(contract).map(([pattern, text]) => [pattern, parseConstraint(text)]))
    compiledContracts.set(contract, compiled)
  }
  return compiled
}
