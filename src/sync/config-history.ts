import { statSync } from 'node:fs'
import { messageOf, ToolcribError } from '../base/errors.ts'
import type { Logger } from '../base/logger.ts'
import type { LoadedConfig } from '../config/load.ts'
import type { Draft } from '../registry/draft.ts'
import { keyOf, type Holder } from '../registry/model.ts'
import type { Ledger } from '../store/ledger.ts'
import type { Nodes } from '../store/nodes.ts'
import type { Store } from '../store/store.ts'
import { configDigest, recordConfig } from './config-sync.ts'
import { holdersOf, markWith, recordHolders } from './holders.ts'

const ACTOR = 'config'
const SERVING = 'static tokens'
const LOOK_MS = 1000
/** How long the nodes with the newer config must be gone, so that restarting them is not taken for a revert. */
const ABSENCE_MS = { sqlite: 0, postgres: 30_000 }

interface Context {
  readonly store: Store
  readonly ledger: Ledger
  readonly nodes: Nodes
  readonly logger: Logger
  readonly checksTokens?: boolean
}

interface Superseded {
  readonly revision: number
  readonly time: number
  /** The config that holds now, by the reason of its revision. */
  readonly current: string
}

/**
 * Puts configs in the log, where each revision's reason names one. A node that starts with a config that another has
 * replaced leaves the newer one in force, unless all says that a person went back to it.
 */
export class ConfigHistory {
  readonly #context: Context
  #held: string | undefined
  #holders: ReadonlyMap<string, Holder> = new Map()
  #name: string | undefined
  #savedAt: number | undefined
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

  /**
   * The first config is the one that the node starts with. A later one always holds if a person saved the file for it.
   * `onRecorded` runs before any request can see the new revision.
   */
  async record(config: LoadedConfig, onRecorded: () => void): Promise<void> {
    if (setsNothing(config)) return onRecorded()
    const { store, ledger, nodes, logger, checksTokens } = this.#context
    const [previous, name] = [this.#name, `config ${configDigest(config.config)}`]
    const origin = this.#originOf(config)
    const holders = checksTokens ? holdersOf(config, markWith(await store.secret())) : undefined
    const mayReturn = await this.#mayReturn()
    const write = (draft: Draft): void => {
      recordConfig(draft, config)
      if (holders) recordHolders(draft, holders, mayReturn)
    }
    const savedAt = savedAtOf(config)
    if (previous === undefined) await this.#refuseIfInUse(name, origin)
    // A change to a manifest loads the same file again.
    if (previous === undefined || (previous === name && savedAt !== undefined && savedAt === this.#savedAt)) {
      const superseded = await this.#recordUnless(write, name, (found) => this.#stands(found, config))
      this.close()
      if (superseded) {
        this.#held = `This config was replaced in revision ${superseded.revision}, and the newer one stays in force. Update the file; or, to go back to it, save it again while this node runs.`
        this.#awaitTurn(config, write, name)
      }
    } else {
      await ledger.commit({ actor: ACTOR, reason: name }, write)
      this.close()
    }
    this.#name = name
    this.#savedAt = savedAt
    if (holders) this.#holders = holders
    onRecorded()
    if (this.held) logger.warn({}, this.held)
    try {
      if (holders) await nodes.vouch(SERVING, true)
      for (const suffix of [` from ${origin}`, '']) {
        await nodes.vouch(name + suffix, true)
        if (previous !== undefined && previous !== name) await nodes.vouch(previous + suffix, false)
      }
    } catch (error) {
      logger.debug({ error: messageOf(error) }, 'the other nodes were not told which config this one has')
    }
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
    if (this.#name !== undefined) return (holder) => before.get(keyOf(holder))?.mark !== holder.mark
    const isAlone = checksTokens === true && store.dialect === 'sqlite' && !(await nodes.othersVouch(SERVING))
    return () => isAlone
  }

  /** Configs of one origin are editions of each other. Paths tell files apart only on one machine. */
  #originOf({ file }: LoadedConfig): string {
    return file === undefined ? 'code' : this.#context.store.dialect === 'sqlite' ? file : 'a file'
  }

  /** Recording an unrelated config would take the consumers and policies away from under a running process. */
  async #refuseIfInUse(name: string, origin: string): Promise<void> {
    const { store, nodes } = this.#context
    const current = await this.#current()
    if (!current || current === name || !(await nodes.othersVouch(current))) return
    // Asked again, since that process may have gone between the two questions.
    if ((await nodes.othersVouch(`${current} from ${origin}`)) || !(await nodes.othersVouch(current))) return
    const fix =
      origin === 'code'
        ? 'Pass its file as configFile, or give no sources, manifests, consumers or policies.'
        : 'Use the same file, or another data folder or store.'
    const message = `A running process uses the store ${store.name} with another config, which this one would replace. ${fix}`
    throw new ToolcribError('refused', 'store_in_use', message)
  }

  async #stands({ current, time }: Superseded, config: LoadedConfig): Promise<boolean> {
    const { store, nodes } = this.#context
    // Where there are many machines, a file from before the change is one that was left behind.
    return (store.dialect === 'postgres' && (savedAtOf(config) ?? Infinity) < time) || nodes.othersVouch(current)
  }

  /** In a rolling revert the nodes with the newer config go one by one. After the last, this one's holds. */
  #awaitTurn(config: LoadedConfig, write: (draft: Draft) => void, name: string): void {
    let stoodAt = Date.now()
    const look = async (): Promise<void> => {
      const superseded = await this.#recordUnless(write, name, async (found) => {
        if (await this.#stands(found, config)) stoodAt = Date.now()
        return this.#timer !== timer || Date.now() - stoodAt <= ABSENCE_MS[this.#context.store.dialect] + LOOK_MS
      }).catch(() => (stoodAt = Date.now()))
      if (this.#timer !== timer) return
      if (superseded) timer.refresh()
      else this.close()
    }
    const timer = (this.#timer = setTimeout(() => void look(), LOOK_MS).unref())
  }

  async #recordUnless(
    write: (draft: Draft) => void,
    name: string,
    stands: (superseded: Superseded) => Promise<boolean>,
  ): Promise<Superseded | undefined> {
    const { ledger } = this.#context
    for (;;) {
      const seen = ledger.catalog.revision
      const superseded = await this.#superseded(name)
      if (superseded && (await stands(superseded))) return superseded
      const recorded = await ledger.commit({ actor: ACTOR, reason: name }, (draft) => {
        if (draft.catalog.revision === seen) write(draft)
        return draft.catalog.revision === seen
      })
      if (recorded) return undefined
    }
  }

  async #superseded(name: string): Promise<Superseded | undefined> {
    const configs = this.#configs()
    const current = await this.#current()
    if (!current || current === name) return undefined
    const own = await configs.where('reason', '=', name).orderBy('revision', 'desc').executeTakeFirst()
    const next = own && (await configs.where('revision', '>', own.revision).orderBy('revision').executeTakeFirst())
    return next && { revision: next.revision, time: next.time, current }
  }

  async #current(): Promise<string | undefined> {
    return (await this.#configs().orderBy('revision', 'desc').executeTakeFirst())?.reason ?? undefined
  }

  #configs() {
    const revisions = this.#context.store.db.selectFrom('revisions')
    return revisions.select(['revision', 'time', 'reason']).where('actor', '=', ACTOR).limit(1)
  }
}

function savedAtOf({ file }: LoadedConfig): number | undefined {
  return file === undefined ? undefined : statSync(file, { throwIfNoEntry: false })?.ctimeMs
}

/** A library that only opens a store goes by the settings that are there. */
function setsNothing({ file, config: { sources, manifests, consumers, policies } }: LoadedConfig): boolean {
  return (file ?? sources ?? manifests ?? consumers ?? policies) === undefined
}
