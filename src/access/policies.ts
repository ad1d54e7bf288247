import SemVer from 'semver/classes/semver.js'
import type { ApprovalNeed } from '../base/approval.ts'
import { toMilliseconds } from '../base/duration.ts'
import { parseConstraint, type Constraint } from '../registry/constraint.ts'
import type { Policy, Tool, ToolVersion } from '../registry/model.ts'
import { compilePattern, reachesNamespace, splitReference } from '../registry/pattern.ts'
import type { PolicySpec } from '../registry/specs/policy.ts'
import { topLevelKeys } from '../schema/declared-keys.ts'
import { compileCondition, type Condition } from './condition.ts'
import { lookAlikesOf } from './look-alikes.ts'

/** What the policies ask of a call to one version. */
export interface Rules {
  /** Arguments that come from the caller's identity. One that the version does not declare is set only if it is sent. */
  readonly bind: readonly {
    readonly policy: string
    readonly key: string
    readonly identity: string
    readonly declared: boolean
  }[]
  readonly conditions: readonly { readonly policy: string; readonly condition: Condition; readonly message?: string }[]
  readonly approvals: readonly ApprovalRule[]
  /** A guarded argument that this version lacks, or one that looks like it. Until a policy covers that, the version is not served. */
  readonly uncovered?: string
}

/** A person must approve a call: any call, any of a destructive tool, or any for which `unless` does not hold. */
export interface ApprovalRule {
  readonly need: ApprovalNeed
  readonly ifDestructive: boolean
  readonly unless: Condition | undefined
  /** This version lost an argument that `unless` reads, so that cannot judge its calls. */
  readonly isBlind: boolean
}

const DESTRUCTIVE = 'destructive'
const NO_RULES: Rules = { bind: [], conditions: [], approvals: [] }

interface Compiled {
  readonly name: string
  readonly spec: PolicySpec
  readonly condition: Condition | undefined
  /** The opposite of `approve`, so that an error in that asks a person too. */
  readonly exemption: Condition | undefined
  readonly targets: readonly {
    readonly pattern: string
    readonly fits: (id: string) => boolean
    readonly range?: Constraint
  }[]
}

/** The Catalog's policies, compiled. Made anew when one changes. */
export class Policies {
  readonly #all: readonly Compiled[]
  readonly #byConsumer = new Map<string | undefined, PolicySet>()

  constructor(policies: Iterable<Policy>) {
    this.#all = [...policies].map(({ name, spec }) => ({ name, ...compilePolicy(spec) }))
  }

  for(consumer: string | undefined): PolicySet {
    let set = this.#byConsumer.get(consumer)
    if (!set) {
      const own = this.#all.filter(({ spec }) => !spec.consumers || spec.consumers.some((name) => name === consumer))
      const isNamed = own.some(({ spec }) => spec.consumers)
      set = isNamed || consumer === undefined ? new PolicySet(own) : this.for(undefined)
      this.#byConsumer.set(consumer, set)
    }
    return set
  }
}

export class PolicySet {
  readonly #policies: readonly Compiled[]
  readonly #rules = new WeakMap<Tool, readonly Rules[]>()

  constructor(policies: readonly Compiled[]) {
    this.#policies = policies
  }

  /** Whether some policy can apply to a tool of this namespace. */
  covers(namespace: string): boolean {
    return this.#policies.some(({ targets }) => targets.some(({ pattern }) => reachesNamespace(pattern, namespace)))
  }

  rulesFor(tool: Tool, version: ToolVersion): Rules {
    if (this.#policies.length === 0) return NO_RULES
    let rules = this.#rules.get(tool)
    if (!rules) {
      const fitting = this.#policies.filter(({ targets }) => targets.some(({ fits }) => fits(tool.id)))
      rules = tool.versions.map((each) => (fitting.length > 0 ? decideRules(fitting, tool, each) : NO_RULES))
      this.#rules.set(tool, rules)
    }
    return rules[tool.versions.indexOf(version)] ?? decideRules(this.#policies, tool, version)
  }
}

/** Throws `invalid` on a bad condition. */
export function compilePolicy(spec: PolicySpec): Omit<Compiled, 'name'> {
  const targets = spec.tools.map(splitReference).map(({ tool, version }) => ({
    pattern: tool,
    fits: compilePattern(tool),
    range: version === undefined ? undefined : parseConstraint(version),
  }))
  const [condition, approval] = [spec.require, spec.approve !== DESTRUCTIVE && spec.approve].map((text) =>
    typeof text === 'string' ? compileCondition(text) : undefined,
  )
  return { spec, targets, condition, exemption: approval && compileCondition(`!(${approval.text}\n)`) }
}

function appliesTo({ targets }: Compiled, { tool, semver }: ToolVersion): boolean {
  // A pre-release must not slip past the range of the version that it leads to.
  const main = `${semver.major}.${semver.minor}.${semver.patch}`
  const released = semver.prerelease.length > 0 ? new SemVer(main) : semver
  return targets.some(({ fits, range }) => fits(tool) && (!range || range.admits(semver) || range.admits(released)))
}

function declaresKey(version: ToolVersion, key: string): boolean {
  return topLevelKeys(version.definition.inputSchema).has(key)
}

function decideRules(policies: readonly Compiled[], tool: Tool, version: ToolVersion): Rules {
  const applying = policies.filter((policy) => appliesTo(policy, version))
  return {
    bind: applying.flatMap(({ name, spec }) =>
      Object.entries(spec.bind ?? {}).map(([key, identity]) => ({
        policy: name,
        key,
        identity,
        declared: declaresKey(version, key),
      })),
    ),
    conditions: applying.flatMap(({ name, condition, spec }) =>
      condition ? [{ policy: name, condition, message: spec.message }] : [],
    ),
    approvals: applying.filter(({ spec }) => spec.approve).map((policy) => approvalRule(policy, tool, version)),
    uncovered: policies
      .map((policy) => lostKey(policy, applying, tool, version) ?? unboundKey(policy, applying, tool, version))
      .find((key) => key !== undefined),
  }
}

function approvalRule(policy: Compiled, tool: Tool, version: ToolVersion): ApprovalRule {
  const { by = 'operator', approvers = [], expires = '24h', message } = policy.spec
  const earlier = tool.versions.filter((other) => isEarlier(other, version) && appliesTo(policy, other))
  const isLost = (key: string): boolean =>
    !declaresKey(version, key) && earlier.some((other) => declaresKey(other, key))
  const unless = policy.exemption
  return {
    need: { by, approvers, lifeMs: Math.ceil(toMilliseconds(expires)), message },
    unless,
    isBlind: unless?.keys.some(isLost) === true,
    ifDestructive: policy.spec.approve === DESTRUCTIVE,
  }
}

function isEarlier(other: ToolVersion, version: ToolVersion): boolean {
  return other.semver.compare(version.semver) < 0 || other.published.revision < version.published.revision
}

/** A key that `bind` leaves to the model: a look-alike of its own, or its own in a tool that arrived later without it. */
function unboundKey(
  policy: Compiled,
  applying: readonly Compiled[],
  tool: Tool,
  version: ToolVersion,
): string | undefined {
  if (!applying.includes(policy)) return undefined
  const bound = applying.flatMap(({ spec }) => Object.entries(spec.bind ?? {}))
  const waivers = applying.filter(({ spec }) => spec.bind && Object.keys(spec.bind).length === 0)
  const first = tool.versions.at(-1) ?? version
  for (const [key, identity] of Object.entries(policy.spec.bind ?? {})) {
    // Who waives a tool without naming versions has not seen the arguments that it gains afterwards.
    const isWaived = (path: string): boolean =>
      waivers.some(({ targets }) =>
        targets.some(
          ({ pattern, range }) =>
            pattern === tool.id &&
            (range !== undefined || lookAlikesOf(first.definition.inputSchema, key).includes(path)),
        ),
      )
    const lookAlike = lookAlikesOf(version.definition.inputSchema, key).find(
      (path) => !bound.some(([name]) => name === path && declaresKey(version, name)) && !isWaived(path),
    )
    if (lookAlike !== undefined) return lookAlike
    const isSet = bound.some(([name, value]) => value === identity && declaresKey(version, name))
    if (tool.arrival?.bound.includes(key) && !isSet && waivers.length === 0) return key
  }
  return undefined
}

function lostKey(
  policy: Compiled,
  applying: readonly Compiled[],
  tool: Tool,
  version: ToolVersion,
): string | undefined {
  const earlier = tool.versions.filter((other) => isEarlier(other, version) && appliesTo(policy, other))
  // A policy that names the tool exactly expects its keys even where no earlier version is on record.
  const namesTool = applying.includes(policy) && policy.targets.some(({ pattern }) => pattern === tool.id)

  const isLost = (key: string, identity?: string): boolean => {
    const guarded = earlier.find((other) => declaresKey(other, key))
    if (!guarded && !namesTool) return false
    if (identity === undefined && declaresKey(version, key)) return false
    const isForThisVersion = (other: Compiled): boolean =>
      other !== policy && (guarded ? !appliesTo(other, guarded) : other.targets.some(({ range }) => range))
    return !applying.some((other) => {
      if (identity === undefined) return other.condition !== undefined && isForThisVersion(other)
      const bound = Object.entries(other.spec.bind ?? {})
      const isSuccessor = (name: string): boolean => name === key || !guarded || !declaresKey(guarded, name)
      const isWaiver = other.spec.bind !== undefined && bound.length === 0 && isForThisVersion(other)
      return (
        isWaiver || bound.some(([name, value]) => value === identity && declaresKey(version, name) && isSuccessor(name))
      )
    })
  }
  return (
    Object.entries(policy.spec.bind ?? {}).find(([key, identity]) => isLost(key, identity))?.[0] ??
    policy.condition?.keys.find((key) => isLost(key))
  )
}
