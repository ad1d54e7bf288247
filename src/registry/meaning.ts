// Schemas speak only of shapes. These are the signs that a change means something else although the shapes fit.
import type { JsonObject } from '../base/json.ts'
import { isAnyRedescribed, redescribedPath, wordsOf } from '../schema/declared-keys.ts'
import { lineOf } from './bump.ts'
import type { Edge, Tool, ToolVersion } from './model.ts'

// Up to three digits: a year in a calendar version is no major, and nor are the digits that a commit's hash starts with.
const MAJOR = /^v?(\d{1,3})(?:$|[-+. ]|alpha|beta)/i

/** The major in a version that a source states of itself, if there is one. */
export function majorOf(stated: string | undefined): number | undefined {
  const digits = MAJOR.exec(stated?.trim() ?? '')?.[1]
  return digits === undefined ? undefined : Number(digits)
}

/** The step between two versions, in either direction, at which their source stated a new major that no admin accepted. */
export function statedMajorBetween(tool: Tool, a: ToolVersion, b: ToolVersion): Edge | undefined {
  const [low, high] = inOrder(a, b)
  return tool.edges.find(({ statedMajor, to }) => {
    const opened = statedMajor && tool.versions.find(({ version }) => version === to)
    return opened && !opened.meaningAccepted && low.semver.compare(to) < 0 && high.semver.compare(to) >= 0
  })
}

/** A change to the words of a definition, which may be a change of units. */
export interface Rewording {
  /** The argument that is described in other words. Undefined for the tool's own description. */
  readonly argument?: string
  /** The version that an admin must accept. */
  readonly version: string
}

/** The changes between two versions that no admin has said to mean the same. */
export class UnacceptedChanges {
  /** Each runs from one version to a later one, with no accepted change between them. */
  readonly #spans: [from: ToolVersion, to: ToolVersion][] = []

  /** To accept a version is to accept the change that made it, and the earlier changes within its line. */
  constructor(tool: Tool, a: ToolVersion, b: ToolVersion) {
    const [low, high] = inOrder(a, b)
    const isBetween = ({ semver, binding }: ToolVersion): boolean =>
      binding.source === low.binding.source && semver.compare(low.semver) > 0 && semver.compare(high.semver) <= 0
    const path = [...new Set([low, ...tool.versions.filter(isBetween).reverse(), high])]
    const accepted = tool.versions.filter(({ meaningAccepted }) => meaningAccepted)
    // An upgrade of toolcrib must not stop callers who have been served across a change all along.
    const alreadyServed = new Set(
      tool.edges.flatMap((edge) => (!edge.wordsCount && edge.verdict === 'compatible' ? edge.to : [])),
    )
    for (const [index, to] of path.slice(1).entries()) {
      const from = path[index]!
      const covers = (version: ToolVersion): boolean =>
        version === to || (version.semver.compare(to.semver) > 0 && lineOf(version.semver) === lineOf(from.semver))
      if (alreadyServed.has(to.version) || accepted.some(covers)) continue
      const last = this.#spans.at(-1)
      if (last?.[1] === from) last[1] = to
      else this.#spans.push([from, to])
    }
  }

  /** Finds other words for the tool itself, or for an argument that this call sends. */
  rewordingFor(args: JsonObject): Rewording | undefined {
    for (const [{ definition: before }, { definition: after, version }] of this.#spans) {
      if (wordsOf(before.description) !== wordsOf(after.description)) return { version }
      const path = redescribedPath(before.inputSchema, after.inputSchema, args)
      if (path) return { argument: path.join('.'), version }
    }
    return undefined
  }

  /** The version to accept, if some call would find other words. */
  anyRewording(): string | undefined {
    return this.#spans.find(
      ([{ definition: before }, { definition: after }]) =>
        wordsOf(before.description) !== wordsOf(after.description) ||
        isAnyRedescribed(before.inputSchema, after.inputSchema),
    )?.[1].version
  }
}

function inOrder(a: ToolVersion, b: ToolVersion): [ToolVersion, ToolVersion] {
  return a.semver.compare(b.semver) <= 0 ? [a, b] : [b, a]
}
