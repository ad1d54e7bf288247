import { firstFew } from '../base/first-few.ts'
import { objectOf, type JsonObject } from '../base/json.ts'
import { PreparedBridge } from '../bridge/prepared-bridge.ts'
import { BridgeFailure } from '../bridge/translation.ts'
import { compareVersions } from '../registry/acceptance.ts'
import { statedMajorBetween, UnacceptedChanges, type Rewording } from '../registry/meaning.ts'
import type { Tool, ToolVersion } from '../registry/model.ts'
import type { ToolChange } from '../schema/compare-tools.ts'
import { topLevelKeys, unknownPath } from '../schema/declared-keys.ts'
import { listOf } from '../schema/keywords.ts'
import { readSchema } from '../schema/loose/read-schema.ts'

const known = new WeakMap<Tool, Map<string, VersionChange>>()

/** What lies between the version that a caller saw and the one whose code runs. Each part is worked out once, if asked. */
export class VersionChange {
  /** The version at which the source stated a new major, if it did and no admin has accepted that. */
  readonly statedMajor: string | undefined
  readonly #seen: ToolVersion
  readonly #runner: ToolVersion
  readonly #unaccepted: UnacceptedChanges
  #breaks: readonly ToolChange[] | undefined
  #translator: PreparedBridge | undefined
  readonly #isOpen: { read?: boolean; write?: boolean } = {}

  static between(tool: Tool, seen: ToolVersion, runner: ToolVersion): VersionChange {
    let changes = known.get(tool)
    if (!changes) known.set(tool, (changes = new Map<string, VersionChange>()))
    const pair = `${seen.version} ${runner.version}`
    let change = changes.get(pair)
    if (!change) changes.set(pair, (change = new VersionChange(tool, seen, runner)))
    return change
  }

  private constructor(tool: Tool, seen: ToolVersion, runner: ToolVersion) {
    this.statedMajor = statedMajorBetween(tool, seen, runner)?.to
    this.#seen = seen
    this.#runner = runner
    this.#unaccepted = new UnacceptedChanges(tool, seen, runner)
  }

  /** The changes that are not proved to be harmless. */
  get breaks(): readonly ToolChange[] {
    return (this.#breaks ??= compareVersions(this.#seen, this.#runner).changes.filter(
      ({ verdict }) => verdict !== 'compatible',
    ))
  }

  /** The call with the defaults that the new code would not apply by itself. It fails if a key would not be read. */
  translate(args: JsonObject): JsonObject | BridgeFailure {
    const [before, after] = [inputOf(this.#seen), inputOf(this.#runner)]
    // A bridge with no steps fills in each old default that changed, and lets no declared key be lost.
    const translated = (this.#translator ??= new PreparedBridge(
      { inputSchema: before },
      { inputSchema: after },
    )).arguments(args)
    if (translated instanceof BridgeFailure) return translated
    const unknown = unknownPath(before, after, translated)
    if (unknown) return new BridgeFailure(`The tool does not take "${unknown.join('.')}".`)
    // Generators mark a key that has a default as required, although a call may leave it out.
    const added = keysOnlyRequiredBy(this.#runner, this.#seen).map(
      (key) => [key, defaultOf(this.#runner, key)] as const,
    )
    return added.length === 0 ? translated : { ...Object.fromEntries(added), ...translated }
  }

  /** Other words, which no admin has accepted, for the tool or for an argument that this call sends. */
  rewordingFor(args: JsonObject): Rewording | undefined {
    return this.#unaccepted.rewordingFor(args)
  }

  /** The version to accept, if some call would find other words. */
  anyRewording(): string | undefined {
    return this.#unaccepted.anyRewording()
  }

  /** False where it is plain, without looking at a call, that none can be served. */
  letsSomeCallsThrough(isRead: boolean): boolean {
    return (this.#isOpen[isRead ? 'read' : 'write'] ??=
      (isRead || (this.statedMajor === undefined && this.rewordingFor({}) === undefined)) &&
      !this.breaks.some(({ side, path }) => side === 'tool' && !path.startsWith('execution')) &&
      canDoWithout(this.#runner, this.#seen) &&
      canDoWithout(this.#seen, this.#runner))
  }

  /** What changed, in a few sentences for a model or an operator. */
  describe(sides: readonly ToolChange['side'][] = ['input', 'output', 'tool']): string {
    const breaks = this.breaks.filter(({ side }) => sides.includes(side)).map(({ message }) => message)
    const stated = this.statedMajor && 'Its source states a new major version, so a call may mean something else.'
    return firstFew(stated ? [stated, ...breaks] : breaks, 4, ' ')
  }
}

function inputOf({ definition }: ToolVersion): JsonObject {
  return readSchema(definition.inputSchema).schema
}

function defaultOf(version: ToolVersion, key: string): unknown {
  return objectOf(objectOf(inputOf(version).properties)[key]).default
}

/** The parameters that one version requires and the other does not have. */
function keysOnlyRequiredBy(version: ToolVersion, other: ToolVersion): string[] {
  const [own, others] = [topLevelKeys(inputOf(version)), topLevelKeys(inputOf(other))]
  return listOf(inputOf(version).required).filter(
    (key): key is string => typeof key === 'string' && own.has(key) && !others.has(key),
  )
}

function canDoWithout(version: ToolVersion, other: ToolVersion): boolean {
  return keysOnlyRequiredBy(version, other).every((key) => defaultOf(version, key) !== undefined)
}
