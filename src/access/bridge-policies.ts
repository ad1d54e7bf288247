import type { ToolcribError } from '../base/errors.ts'
import { sampleOf } from '../bridge/find-value.ts'
import { isWithin, parsePath, type Path } from '../bridge/path.ts'
import { holding } from '../bridge/slots.ts'
import { badStep, follow, nameStep, type Step, subjectOf } from '../bridge/steps.ts'
import { comparableOf } from '../registry/acceptance.ts'
import type { Link } from '../registry/bridges.ts'
import type { Catalog } from '../registry/catalog.ts'
import { topLevelKeys } from '../schema/declared-keys.ts'
import { Policies, type Rules } from './policies.ts'

/**
 * The refusal of a bridge that would get round a policy. Each call is held to the policies on both sides anyway; this
 * tells the bridge's author at once, and covers what a policy of the old version alone cannot see.
 */
export function wayRoundPolicy(catalog: Catalog, { bridge, from, tool, to }: Link): ToolcribError | undefined {
  const all = [...catalog.policies.values()]
  const policies = new Policies(all)
  const steps = bridge.spec.arguments ?? []
  const schema = comparableOf(from).inputSchema
  for (const consumer of new Set([undefined, ...all.flatMap(({ spec }) => spec.consumers ?? [])])) {
    const before = policies.for(consumer).rulesFor(catalog.tools.get(from.tool)!, from)
    const after = policies.for(consumer).rulesFor(tool, to)
    for (const [index, step] of steps.entries()) {
      const problem = problemOf(steps, index, before, after, topLevelKeys(schema))
      if (problem === undefined) continue
      const witness = sampleOf(schema, holding(parsePath(subjectOf(step).path)!, true)) ?? sampleOf(schema)
      return badStep(nameStep('arguments', index, step), `would get round a policy: ${problem}.`, witness)
    }
  }
  return undefined
}

function problemOf(
  steps: readonly Step[],
  index: number,
  before: Rules,
  after: Rules,
  declared: ReadonlySet<string>,
): string | undefined {
  const step = steps[index]!
  const { kind, path } = subjectOf(step)
  const subject = parsePath(path)!
  const touches = (key: string) => overlap(follow(steps.slice(0, index), [key]), subject)
  // Where the value that this step puts in place ends up.
  const isPlacing = kind === 'move' || kind === 'set' || kind === 'compute'
  const placed = isPlacing ? follow(steps.slice(index + 1), 'move' in step ? parsePath(step.to)! : subject) : undefined

  const bound = before.bind.filter((each) => each.declared)
  const changed = bound.find(({ key }) => ['drop', 'scale', 'map', 'compute'].includes(kind) && touches(key))
  if (changed)
    return `"${changed.key}" is bound to ${changed.identity}, and the step ${kind === 'drop' ? 'drops' : 'changes'} it`

  for (const { key, identity } of after.bind) {
    const carriesIt = kind === 'move' && bound.some((old) => old.identity === identity && touches(old.key))
    if (placed?.[0] === key && !carriesIt)
      return `"${key}" is bound to ${identity}, and the step gives it another value`
  }

  const isCheckedAfter = (key: unknown) =>
    after.conditions.some(({ condition }) => condition.keys.includes(key as string))
  for (const { condition } of before.conditions) {
    for (const key of condition.keys.filter((each) => declared.has(each))) {
      const rule = `the rule ${JSON.stringify(condition.text)} checks "${key}"`
      if (kind === 'drop' && touches(key)) return `${rule}, and the step drops it`
      const isItself = kind === 'move' && touches(key)
      const takesItsPlace = !isItself && (overlap(placed, [key]) || overlap(placed, follow(steps, [key])))
      if (takesItsPlace && !isCheckedAfter(placed?.[0]))
        return `${rule}, and the step gives it a value that no rule checks`
    }
  }
  return undefined
}

function overlap(a: Path | undefined, b: Path | undefined): boolean {
  return a !== undefined && b !== undefined && (isWithin(a, b) || isWithin(b, a))
}
