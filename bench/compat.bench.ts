// The compatibility engine: on real tool changes beside its npm peers, on containment suites, and on release histories.
import { readFileSync } from 'node:fs'
import semver from 'semver'
import type { ToolDefinition } from '../src/base/tool.ts'
import { compareTools, isSubschema, isValid } from './compat/engine.ts'
import { PEERS } from './compat/peers.ts'
import { percentile, printTable } from './support/report.ts'
import { readJsonLines, sharedData } from './support/shared-data.ts'

interface Pair {
  readonly old: ToolDefinition
  readonly new: ToolDefinition
  readonly expect: 'compatible' | 'breaking'
}

/** Passes over the pairs, of which the last is reported. */
const PASSES = 4
/** These take many times as long as the fastest peer, and get one pass. */
const SLOW_PEERS = ['jsoncompat', 'json-schema-diff']

const percent = (part: number, whole: number): string => `${((100 * part) / whole).toFixed(1)}%`
const readJson = <Value>(path: string) => JSON.parse(readFileSync(sharedData(path), 'utf8')) as Value
// Parsed afresh for each pass, so that nothing can be remembered by object.
const readPairs = () => readJsonLines<Pair>(sharedData('compat/tool-pairs.jsonl'))

async function measure(checker: string, verdictOf: (pair: Pair) => string | Promise<string>) {
  const passes: { expected: string; verdict: string; ms: number }[][] = []
  do {
    const pass = []
    for (const pair of readPairs()) {
      const start = performance.now()
      const verdict = await verdictOf(pair)
      pass.push({ expected: pair.expect, verdict, ms: performance.now() - start })
    }
    passes.push(pass)
  } while (passes.length < PASSES && !SLOW_PEERS.includes(checker))

  const last = passes.at(-1)!
  const wrongly = (said: string) => last.filter(({ expected, verdict }) => verdict === said && expected !== said).length
  const time = (pass: typeof last, fraction: number) =>
    percentile(
      pass.map(({ ms }) => ms),
      fraction,
    ).toFixed(3)
  return {
    checker,
    exact: percent(last.filter(({ expected, verdict }) => expected === verdict).length, last.length),
    'false compatible': wrongly('compatible'),
    'false breaking': wrongly('breaking'),
    'no answer': wrongly('unknown'),
    'median ms': time(last, 0.5),
    'p99 ms': time(last, 0.99),
    'median ms, first pass': time(passes[0]!, 0.5),
  }
}

async function realPairs(): Promise<void> {
  const rows = [await measure('toolcrib', (pair) => compareTools(pair.old, pair.new).input.verdict)]
  // One peer logs its own faults.
  const { error, warn } = console
  Object.assign(console, { error() {}, warn() {} })
  for (const [name, isCompatible] of Object.entries(PEERS)) {
    const row = await measure(name, async (pair) => {
      try {
        return (await isCompatible(pair.old.inputSchema, pair.new.inputSchema)) ? 'compatible' : 'breaking'
      } catch {
        return 'unknown'
      }
    })
    rows.push(row)
  }
  Object.assign(console, { error, warn })
  console.log(`${readPairs().length} real changes to a tool's input:\n`)
  printTable(rows)

  const [ours, ...theirs] = rows.map((row) => Number(row['median ms']))
  console.log(`toolcrib takes ${percent(ours!, Math.min(...theirs))} of the fastest peer's median time.`)
  // A call that only loses a key is still valid under the new schema.
  const checks = readPairs().flatMap((pair) =>
    compareTools(pair.old, pair.new)
      .changes.filter(
        ({ side, verdict, class: kind }) => side === 'input' && verdict === 'breaking' && kind !== 'behaviour-changed',
      )
      .map(
        ({ witness, class: kind }) =>
          isValid(pair.old.inputSchema, witness) && (kind === 'removed' || !isValid(pair.new.inputSchema, witness)),
      ),
  )
  console.log(`Ajv confirms ${checks.filter(Boolean).length} of ${checks.length} witnesses.\n`)
}

const SUITES = [
  ['sdbs-draft2020-12', '2020-12'],
  ['sdbs-draft7', 'draft-07'],
  ['ibm-jsonsubschema', 'draft-04'],
  ['jsoncompat', '2020-12'],
  ['sentry-json-schema-diff', 'draft-07'],
] as const

function containment(): void {
  const refuted: string[] = []
  const rows = SUITES.map(([suite, dialect]) => {
    const lines = readJsonLines<{ id: string; a: unknown; b: unknown; subset: boolean }>(
      sharedData(`compat/containment/${suite}.jsonl`),
    )
    const counts = { 'as labelled': 0, 'label refuted': 0, wrong: 0, unknown: 0, refused: 0 }
    for (const { id, a, b, subset } of lines) {
      let result: ReturnType<typeof isSubschema>
      try {
        result = isSubschema(a, b, { dialect })
      } catch {
        counts.refused++
        continue
      }
      const { verdict, witness } = result
      if (verdict === 'unknown') counts.unknown++
      else if ((verdict === 'yes') === subset) counts['as labelled']++
      else if (verdict === 'no' && isValid(a, witness, dialect) && !isValid(b, witness, dialect)) {
        counts['label refuted']++
        refuted.push(`- ${suite} ${id}: ${JSON.stringify(witness)}`)
      } else counts.wrong++
    }
    return {
      suite,
      lines: lines.length,
      decided: percent(lines.length - counts.unknown - counts.refused, lines.length),
      ...counts,
    }
  })
  printTable(rows)
  console.log(
    `A label is refuted by a value that ajv finds valid under a and invalid under b:\n${refuted.join('\n')}\n`,
  )
}

/** Steps between sampled releases that semver calls safe. Calendar versions promise nothing, and are left out. */
function releaseHistories(): void {
  const servers = readJson<Record<string, { versions: string[] }>>('compat/snapshots/index.json')
  const steps = Object.entries(servers).flatMap(([server, { versions }]) =>
    versions.slice(1).flatMap((version, index) => {
      const [from, to] = [semver.coerce(versions[index])!, semver.coerce(version)!]
      if (from.major !== to.major || to.major > 2000) return []
      const [before = [], after = []] = [versions[index], version].map(
        (name) => readJson<{ tools: ToolDefinition[] }>(`compat/snapshots/${server}/${name}.json`).tools,
      )
      const comparisons = before.map((tool) => {
        const successor = after.find(({ name }) => name === tool.name)
        return successor && compareTools(tool, successor)
      })
      const input = comparisons.some((comparison) => comparison?.input.verdict === 'breaking')
      const inputOrTool = input || comparisons.includes(undefined)
      const anything = inputOrTool || comparisons.some((comparison) => comparison?.verdict === 'breaking')
      return { stable: to.major > 0, input, inputOrTool, anything }
    }),
  )
  const row = (releases: string, chosen: typeof steps) => ({
    releases,
    steps: chosen.length,
    'broke an input': chosen.filter(({ input }) => input).length,
    'or removed a tool': chosen.filter(({ inputOrTool }) => inputOrTool).length,
    'or broke an output, a default or a hint': chosen.filter(({ anything }) => anything).length,
  })
  printTable([
    row('within a major', steps),
    row(
      'within a major, from 1.0 on',
      steps.filter(({ stable }) => stable),
    ),
  ])
}

await realPairs()
containment()
releaseHistories()
