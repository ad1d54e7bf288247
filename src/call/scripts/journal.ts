// A suspended script is stored as the answers that it has had. Given those again, it comes to the same place.
import { hash, randomBytes, randomInt } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Caller } from '../../access/caller.ts'
import { HOUR_MS } from '../../base/duration.ts'
import { canonicalJson } from '../../base/json.ts'
import type { Address, SealedRows } from '../../store/sealed-rows.ts'
import type { Answer, ScriptCall } from './sandbox/protocol.ts'

const KIND = 'script'
const BOUNDS = { ofOneOwner: 256 * 2 ** 20, inAll: 2 ** 31 }
const STORE_PATIENCE_MS = 5000
/** In place of a journal while its script goes on. If that node dies, it keeps the script from starting over. */
const RESUMED = 'resumed'

export interface Entry extends Answer {
  /** The digest of the call that got this answer. */
  readonly call: string
  readonly name: string
  /** Present if the call was sent and is no read: the start of its arguments. */
  readonly wrote?: string
  /** What the model must be told about the result, such as that its tool has changed. */
  readonly notices?: readonly string[]
}

export interface Journal {
  readonly id: string
  readonly time: number
  readonly seed: number
  /** In the order in which the script got them. */
  readonly entries: Entry[]
}

export function newJournal(): Journal {
  return { id: `script_${randomBytes(9).toString('hex')}`, time: Date.now(), seed: randomInt(1, 2 ** 47), entries: [] }
}

export function digestOfCall({ name, args }: ScriptCall): string {
  return hash('sha256', `${name}\n${args}`, 'base64url')
}

/** Where one caller's script is kept while it is suspended. The same code finds it again, on any node. */
export class StoredJournal {
  readonly #rows: SealedRows
  readonly #address: Address

  constructor(rows: SealedRows, { consumer, subject, tags = {} }: Caller, code: string) {
    this.#rows = rows
    const name = hash('sha256', canonicalJson([consumer, subject, tags, code.trim()]), 'base64url')
    this.#address = { kind: KIND, owner: { consumer, subject }, name }
  }

  /** Of all who try, one gets the journal, and the others hear that it is `taken`. Then `save` or `end` it. */
  async take(): Promise<Journal | 'taken' | undefined> {
    const row = await Promise.race([
      this.#rows.get(this.#address),
      sleep(STORE_PATIENCE_MS, 'late' as const, { ref: false }),
    ])
    if (row === 'late') throw new Error('The store does not answer.')
    if (!row) return undefined
    if (row.text === RESUMED) return 'taken'
    const isOurs = await this.#rows.replace(this.#address, row.version, RESUMED, Date.now() + HOUR_MS)
    return isOurs ? (JSON.parse(row.text) as Journal) : 'taken'
  }

  async save(journal: Journal, expires: number): Promise<void> {
    await this.#rows.put(this.#address, JSON.stringify(journal), expires)
    await this.#rows.trim(KIND, this.#address.owner, BOUNDS)
  }

  end(): Promise<void> {
    return this.#rows.delete(this.#address)
  }
}
