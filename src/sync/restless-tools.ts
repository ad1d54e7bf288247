import { DAY_MS } from '../base/duration.ts'
import { canonicalJson, isJsonObject, isNestedDeeperThan } from '../base/json.ts'
import type { Limits } from '../base/limits.ts'
import type { ToolDefinition } from '../base/tool.ts'
import { compareVersions } from '../registry/acceptance.ts'
import type { Catalog } from '../registry/catalog.ts'
import { checkDefinition } from '../registry/definition.ts'
import { listedDefinition } from '../registry/listed-definition.ts'
import type { ListingProblem } from '../registry/listing.ts'
import { runningOn, type SourceSettings, type ToolVersion } from '../registry/model.ts'

/** A tool is restless when its source has given it this many versions in a row, all patches, within a week. */
const VERSIONS = 5
const WITHIN_MS = 7 * DAY_MS
/** New wording of a restless tool is recorded once it has stood this long. */
const SETTLE_MS = 10 * 60_000

const MESSAGE =
  'Its wording keeps changing, as when it holds a counter or a time. New wording is recorded once it has stood for ' +
  '10 minutes; any other change is recorded at once.'

/** Keeps a source that puts a counter in its descriptions from making a version with every list. */
export class RestlessTools {
  readonly #source: SourceSettings
  readonly #limits: Limits
  /** By tool name, the wording that the last list had and that was not recorded. */
  #waiting = new Map<string, { readonly text: string; readonly since: number }>()

  constructor(source: SourceSettings, limits: Limits) {
    this.#source = source
    this.#limits = limits
  }

  /** The list to record, in which each restless tool has the definition that is on record already. */
  damp(catalog: Catalog, listed: readonly unknown[]): { tools: unknown[]; problems: ListingProblem[] } {
    const before = this.#waiting
    this.#waiting = new Map()
    const waiting = this.#waiting
    const now = Date.now()
    const tools = listed.map((entry) => {
      const recent = isJsonObject(entry) ? this.#restlessVersions(catalog, entry.name, now) : undefined
      const definition = recent && listedDefinition(entry)
      if (!definition || isNestedDeeperThan(this.#limits.nesting, definition)) return entry
      const running = recent[0]!
      const text = canonicalJson(definition)
      const last = before.get(definition.name)
      const since = last?.text === text ? last.since : now
      if (now - since >= SETTLE_MS || !this.#isNoise(recent, definition, text)) return entry
      waiting.set(definition.name, { text, since })
      return running.definition
    })
    return { tools, problems: Array.from(waiting.keys(), (name) => ({ name, kind: 'restless', message: MESSAGE })) }
  }

  /** The newest first. This is read from the Catalog, so that it holds on every node and after a restart. */
  #restlessVersions(catalog: Catalog, name: unknown, now: number): ToolVersion[] | undefined {
    const tool = catalog.tools.get(`${this.#source.namespace}.${String(name)}`)
    const running = tool && tool.versions.length >= VERSIONS ? runningOn(tool, this.#source.name) : undefined
    if (!tool || !running) return undefined
    const at = tool.versions.indexOf(running)
    const recent = tool.versions.slice(at, at + VERSIONS)
    const isRecentPatch = ({ semver, numbering, published }: ToolVersion): boolean =>
      numbering === 'derived' &&
      semver.major === running.semver.major &&
      semver.minor === running.semver.minor &&
      now - published.time < WITHIN_MS
    return recent.length === VERSIONS && recent.every(isRecentPatch) ? recent : undefined
  }

  /** Words carry units, so a change is noise only if it leaves alone what stayed the same in the recent versions. */
  #isNoise(recent: readonly ToolVersion[], definition: ToolDefinition, text: string): boolean {
    const words = wordsOf(text)
    const earlier = recent.map((version) => wordsOf(canonicalJson(version.definition)))
    const sets = earlier.map((each) => new Set(each))
    const present = new Set(words)
    const [latest = []] = earlier
    const losesSteadyWord = latest.some((word) => !present.has(word) && sets.every((set) => set.has(word)))
    const changesSteadyLength =
      words.length !== latest.length && earlier.every(({ length }) => length === latest.length)
    if (losesSteadyWord || changesSteadyLength || checkDefinition(definition, this.#limits).problem) return false
    return compareVersions(recent[0]!, { definition, traits: {} }).bump === 'patch'
  }
}

function wordsOf(json: string): string[] {
  return json.split(/[\s"]+/)
}
