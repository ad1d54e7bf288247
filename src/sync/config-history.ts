// Which config holds, when several processes share a store:
// 1. A config that the log has not seen, or that is saved in the file of a running node, becomes the next generation.
// 2. A process that starts puts its config in force, unless a running process has a later generation in force.
// 3. In that case it serves under the later one, and puts its own in force once no running process has that one.
// 4. A config cannot replace one of another `name` that a running process has.
import { setTimeout as sleep } from 'node:timers/promises'
import { pendingOf, setPending } from '../access/pending-config.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import type { LoadedConfig } from '../config/load.ts'
import { IN_FORCE, type Catalog } from '../registry/catalog.ts'
import { Draft } from '../registry/draft.ts'
import { keyOf, type Holder, type RecordedConfig } from '../registry/model.ts'
import { isUnavailable } from '../store/backend.ts'
import type { Ledger } from '../store/ledger.ts'
import type { Nodes } from '../store/nodes.ts'
import type { Store } from '../store/store.ts'
import { configDigest, recordConfig } from './config-sync.ts'
import { holdersOf, markWith, recordHolders } from './holders.ts'

const SERVING = 'static tokens'
const SHARING =
  'If this is a new release of that config, give both the same "name". Otherwise use another store, or share this one: give one configFile, or no sources, manifests, consumers or policies.'
const LOOK_MS = 1000
/** A store that hangs is given up only after seconds, and a `deny` must not wait for that. */
const STORE_PATIENCE_MS = 200
/** How long the nodes with the later config must be gone, so that restarting them is not taken for a revert. */
const ABSENCE_MS = { sqlite: 1000, postgres: 30_000 }

interface Context {
  readonly store: Store
  readonly ledger: Ledger
  readonly nodes: Nodes
  readonly logger: Logger
  readonly checksTokens?: boolean
  /** A config began or ceased to wait for the store. */
  readonly onPending: () => void
}

/** A config as this node has it. */
interface Edition extends Omit<RecordedConfig, 'generation'> {
  readonly config: LoadedConfig
  readonly write: (draft: Draft) => void
}

/** Puts this node's configs in the log, by the rules above. */
export class ConfigHistory {
  /** Set while another program's config is in force in place of this one's, whose policies then bind no call. */
  displaced = false
  readonly #context: Context
  #edition: Edition | undefined
  #held: string | undefined
  #holders: ReadonlyMap<string, Holder> = new Map()
  #timer: NodeJS.Timeout | undefined

  constructor(context: Context) {
    this.#context = context
  }

  /** Why this node's config, or a token in it, is not in force. */
  get held(): string | undefined {
    const { holders } = this.#context.ledger.catalog
    const replaced = [...this.#holders].find(([key, { mark }]) => holders.get(key)?.mark !== mark)?.[0]
    const advice = 'and only the newer one lets anyone in. Give this node that one, or every node a new one.'
    return this.#held ?? (replaced && `The token that this node has for the ${replaced} was replaced, ${advice}`)
  }

  /** The first config is the one that the node starts with. `onRecorded` runs before any request can see the revision. */
  async record(config: LoadedConfig, onRecorded: () => void): Promise<void> {
    if (setsNothing(config)) return onRecorded()
    const { store, logger, checksTokens } = this.#context
    const holders = checksTokens ? holdersOf(config, markWith(await store.secret())) : undefined
    const mayReturn = await this.#mayReturn()
    const previous = this.#edition
    const edition: Edition = {
      config,
      name: nameOf(config, store),
      digest: configDigest(config.config),
      write(draft) {
        recordConfig(draft, config)
        if (holders) recordHolders(draft, holders, mayReturn)
      },
    }
    // Before the write, so that of two programs that start together the second finds the first.
    if (!previous) await this.#vouch(topicsOf(edition), true)
    // A change to a manifest loads the same file again, and nobody has saved that.
    const isSaved = previous && (previous.digest !== edition.digest || previous.config.savedAt !== config.savedAt)
    const later = isSaved
      ? await this.#recordSaved(edition)
      : await this.#recordUnless(edition, (inForce) => this.#stands(inForce, edition))
    this.close()
    if (later) {
      const why = `This config was replaced in revision ${later.generation}, and the newer one stays in force.`
      this.#awaitTurn(edition, `${why} Update the file; or, to go back to it, save it again while this node runs.`)
    }
    this.#edition = edition
    if (holders) this.#holders = holders
    onRecorded()
    if (this.held) logger.warn({}, this.held)
    const topics = topicsOf(edition)
    await this.#vouch(holders ? [SERVING, ...topics] : topics, true)
    await this.#vouch(previous ? topicsOf(previous).filter((topic) => !topics.includes(topic)) : [], false)
  }

  /** A program that is suspended seems to be gone, so another may have put its own config in force meanwhile. */
  follow(inForce: RecordedConfig): void {
    const edition = this.#edition
    if (!edition || edition.config.file !== undefined) return
    this.displaced = !areRelated(inForce, edition)
    if (!this.displaced) return
    const why = `Another program's config replaced this one's, so no call runs until that program ends. ${SHARING}`
    this.#awaitTurn(edition, why)
    this.#context.logger.warn({}, why)
  }

  close(): void {
    clearTimeout(this.#timer)
    this.#timer = this.#held = undefined
  }

  /**
   * A node can be left with an old variable or file, so a replaced token returns only where a person must have meant
   * it: written into the file of a running node, or given to the only server of a SQLite store.
   */
  async #mayReturn(): Promise<(holder: Holder) => boolean> {
    const { store, nodes, checksTokens } = this.#context
    const before = this.#holders
    if (this.#edition) return (holder) => before.get(keyOf(holder))?.mark !== holder.mark
    const isAlone = checksTokens === true && store.dialect === 'sqlite' && !(await nodes.othersVouch(SERVING))
    return () => isAlone
  }

  async #vouch(topics: readonly string[], holds: boolean): Promise<void> {
    const { nodes, logger } = this.#context
    try {
      for (const topic of topics) await nodes.vouch(topic, holds)
    } catch (error) {
      logger.debug({ error: messageOf(error) }, 'the other nodes were not told which config this one has')
    }
  }

  /** Until the store has taken a config that a person saved, what it takes away holds on this node. */
  async #recordSaved(edition: Edition): Promise<undefined> {
    const { ledger } = this.#context
    const before = pendingOf(ledger.catalog)
    const recording = ledger.commit(authorOf(edition), (draft) => putInForce(draft, edition))
    const isSlow = await Promise.race([recording.then(() => false, isUnavailable), sleep(STORE_PATIENCE_MS, true)])
    try {
      if (isSlow) this.#setPending(catalogWith(edition, ledger.catalog))
      await recording
      this.#setPending(undefined)
    } catch (error) {
      if (!isUnavailable(error)) this.#setPending(before)
      throw error
    }
  }

  #setPending(pending: Catalog | undefined): void {
    const { ledger, onPending } = this.#context
    if (pendingOf(ledger.catalog) === pending) return
    setPending(ledger.catalog, pending)
    onPending()
  }

  /** Whether the config in force stays so. Throws if this process is starting, and would replace another's. */
  async #stands(inForce: RecordedConfig, edition: Edition): Promise<boolean> {
    const { store, ledger, nodes } = this.#context
    const [topic] = topicsOf(inForce)
    const sharesName = edition.name !== undefined && (await nodes.othersVouch(`${topic} of ${edition.name}`))
    if (!this.#edition && !sharesName && (await nodes.othersKeepVouching(topic))) {
      const other = inForce.name === undefined ? 'a config that has no name' : `the config "${inForce.name}"`
      const message = `A process is running on the store ${store.name} with ${other}, which this one would replace. ${SHARING}`
      throw new ToolcribError('refused', 'store_in_use', message)
    }
    const own = ledger.catalog.configs.get(edition.digest)
    return own !== undefined && own.generation < inForce.generation && nodes.othersVouch(topic)
  }

  /** In a rolling revert the nodes with the later config go one by one. After the last, this one's holds. */
  #awaitTurn(edition: Edition, why: string): void {
    const { store, nodes } = this.#context
    this.close()
    this.#held = why
    let seenAt = Date.now()
    const look = async (): Promise<void> => {
      const waits = await this.#recordUnless(edition, async (inForce) => {
        if (await nodes.othersVouch(topicsOf(inForce)[0])) seenAt = Date.now()
        return this.#timer !== timer || Date.now() - seenAt <= ABSENCE_MS[store.dialect]
      }).catch(() => (seenAt = Date.now()))
      if (this.#timer !== timer) return
      if (waits) return void timer.refresh()
      this.displaced = false
      this.close()
    }
    const timer = (this.#timer = setTimeout(() => void look(), LOOK_MS).unref())
  }

  /** Puts the edition in force, unless another config `stands`. Returns that one. */
  async #recordUnless(
    edition: Edition,
    stands: (inForce: RecordedConfig) => Promise<boolean>,
  ): Promise<RecordedConfig | undefined> {
    const { ledger } = this.#context
    for (;;) {
      const inForce = ledger.catalog.configs.get(IN_FORCE)
      if (inForce && inForce.digest !== edition.digest && (await stands(inForce))) return inForce
      const isRecorded = await ledger.commit(authorOf(edition), (draft) => {
        const { configs } = draft.catalog
        if (configs.get(IN_FORCE) !== inForce) return false
        putInForce(draft, edition, configs.get(edition.digest)?.generation)
        return true
      })
      if (isRecorded) return undefined
    }
  }
}

/** A new generation takes the number of its revision. */
function putInForce(draft: Draft, { name, digest, write }: Edition, generation = draft.stamp.revision): undefined {
  draft.config = { name, digest, generation }
  write(draft)
}

function catalogWith(edition: Edition, catalog: Catalog): Catalog {
  const draft = new Draft(catalog, { ...authorOf(edition), time: Date.now() })
  edition.write(draft)
  return draft.catalog
}

/** A path tells files apart only on one machine, and a config in code has nothing to go by. */
function nameOf({ config, file }: LoadedConfig, { dialect }: Store): string | undefined {
  return config.name ?? (file && (dialect === 'sqlite' ? file : 'default'))
}

function areRelated(one: RecordedConfig, other: Edition): boolean {
  return one.digest === other.digest || (one.name !== undefined && one.name === other.name)
}

/** What a running process says of itself: which config it has, and under which name. */
function topicsOf({ digest, name }: Omit<RecordedConfig, 'generation'>): [string, ...string[]] {
  return name === undefined ? [`has ${digest}`] : [`has ${digest}`, `has ${digest} of ${name}`]
}

function authorOf({ digest }: Edition): { actor: string; reason: string } {
  return { actor: 'config', reason: `config ${digest}` }
}

/** A library that only opens a store goes by the settings that are there. */
function setsNothing({ file, config: { sources, manifests, consumers, policies, bridges } }: LoadedConfig): boolean {
  return (file ?? sources ?? manifests ?? consumers ?? policies ?? bridges) === undefined
}
