// Search with an embedding model: npm run bench -- meaning [quality | everyday | learning | speed] [MODEL]
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { sum } from '../src/base/sum.ts'
import type { ToolIndexOptions } from '../src/search/tool-index.ts'
import { plainBm25, warmIndex } from './retrieval/engines.ts'
import { modelNamed } from './retrieval/models.ts'
import { isHeldOut, loadEveryday, loadHistory, loadSet, ndcgAt10, recall, type RetrievalSet } from './retrieval/sets.ts'
import { syntheticCatalog } from './retrieval/synthetic.ts'
import { cpuMicroseconds } from './support/cpu.ts'
import { createCrib } from './support/library.ts'
import { percentile, printTable } from './support/report.ts'

const ENGLISH_SETS = ['toole', 'bfcl', 'livemcp']
const [part, model = true] = process.argv.slice(2)

const percent = (shares: readonly number[]) => Number(((100 * sum(shares)) / shares.length).toFixed(1))
const heldOut = <Item>(items: readonly Item[]) => items.filter((_, at) => isHeldOut(at))

async function answersTo({ documents, cases }: RetrievalSet, options: ToolIndexOptions) {
  const index = await warmIndex(documents, options)
  const answers = []
  for (const each of cases) {
    const { documents: found, isWeak } = await index.rank({ query: each.query, limit: 10, visible: () => true })
    // Keywords would answer alone, and be counted as the model.
    if (index.status.semantic.error) throw new Error(index.status.semantic.error)
    answers.push({ ...each, found: found.map(({ definition }) => definition.name), isWeak })
  }
  index.close()
  return answers
}

async function quality() {
  const rows = []
  for (const name of [...ENGLISH_SETS, 'ace-zh', 'ace-zh2en']) {
    const set = loadSet(name)
    const bm25 = plainBm25(set.documents)
    const byBm25 = set.cases.map(async (each) => {
      return { ...each, found: (await bm25(each.query, 10)).map(({ definition }) => definition.name) }
    })
    const engines = {
      'plain BM25': await Promise.all(byBm25),
      keywords: await answersTo(set, {}),
      'with the model': await answersTo(set, modelNamed(model)),
    }
    for (const [engine, answers] of Object.entries(engines)) {
      const recalls = answers.map(({ found, relevant }) => recall(found, relevant, 5))
      const gains = answers.map(({ found, relevant }) => ndcgAt10(found, relevant))
      const held = { 'R@5, held out': percent(heldOut(recalls)), 'nDCG@10, held out': percent(heldOut(gains)) }
      rows.push({ Set: name, Engine: engine, ...held, 'R@5, all': percent(recalls), 'nDCG@10, all': percent(gains) })
    }
  }
  printTable(rows)
  const english = rows.filter((row) => ENGLISH_SETS.includes(row.Set))
  for (const column of ['nDCG@10, held out', 'nDCG@10, all'] as const) {
    const total = (engine: string) => sum(english.filter((row) => row.Engine === engine).map((row) => row[column]))
    const times = (engine: string) => `${(total(engine) / total('plain BM25')).toFixed(3)} times plain BM25`
    console.log(`English sets, ${column}: ${times('keywords')} by keywords, ${times('with the model')} with the model.`)
  }
}

async function everyday() {
  const rows = []
  for (const [engine, options] of Object.entries({ keywords: {}, 'with the model': modelNamed(model) })) {
    const all = await answersTo(loadEveryday(), options)
    for (const [half, answers] of Object.entries({ 'held out': heldOut(all), all })) {
      const possible = answers.filter(({ relevant }) => relevant.length > 0)
      const impossible = answers.filter(({ relevant }) => relevant.length === 0)
      const foundOf = (some: typeof answers) =>
        percent(some.map((each) => Math.ceil(recall(each.found, each.relevant, 5))))
      rows.push({
        Engine: engine,
        Requests: half,
        'In the top five, %': foundOf(possible),
        'Of those in English, %': foundOf(possible.filter(({ kind }) => kind !== 'language')),
        'Wrongly empty, %': percent(possible.map(({ found }) => Number(found.length === 0))),
        'Possible but marked weak, %': percent(possible.map(({ isWeak }) => Number(isWeak))),
        'Impossible and marked, %': percent(
          impossible.map(({ found, isWeak }) => Number(isWeak || found.length === 0)),
        ),
      })
    }
  }
  printTable(rows)
}

function asFunctions({ documents }: Pick<RetrievalSet, 'documents'>) {
  return documents.map(({ id, definition: { description = '' } }) => ({
    id,
    description: description || id,
    inputSchema: { type: 'object' },
    run: () => 'done',
  }))
}

/** Each past request is searched for, and its tool is then called, through the library. */
async function learning() {
  const set = loadSet('toole')
  const rows = []
  const teachers = { 'the user who asks': () => undefined, 'a different user each': (at: number) => `user-${at}` }
  for (const setting of [false, model]) {
    for (const [teacher, subjectOf] of Object.entries(teachers)) {
      const crib = await createCrib({ search: { model: setting, learn: true } })
      await crib.register(asFunctions(set))
      await crib.indexed()
      for (const [at, { query, tool }] of loadHistory('toole').entries()) {
        const task = crib.task({ subject: subjectOf(at) })
        await task.search(query)
        await task.call(`tools.${tool}`, {})
      }
      await crib.indexed()
      const recalls = []
      for (const { query, relevant } of heldOut(set.cases)) {
        const found = (await crib.task().search(query)).tools.map(({ id }) => id.slice('tools.'.length))
        recalls.push(recall(found, relevant, 5))
      }
      rows.push({
        Engine: setting ? 'with the model' : 'keywords',
        'Taught by': teacher,
        'R@5, held out': percent(recalls),
      })
      await crib.close()
    }
  }
  printTable(rows)
}

async function speed() {
  const sets = ENGLISH_SETS.map((name) => loadSet(name))
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-meaning-'))
  const real = sets[2]!.documents
    .slice(0, 500)
    .map((tool, at) => ({ ...tool, id: `server.${tool.definition.name.replaceAll('.', '_')}_${at}` }))
  const starts = []
  for (const start of ['first start', 'restart']) {
    const crib = await createCrib({ store: join(folder, 'store.db'), search: { model } })
    const began = performance.now()
    const cpu = await cpuMicroseconds(() => crib.register(asFunctions({ documents: real })).then(() => crib.indexed()))
    const seconds = ((performance.now() - began) / 1000).toFixed(2)
    starts.push({ '500 tools': start, 'Until indexed, s': seconds, 'CPU, s': (cpu / 1e6).toFixed(2) })
    await crib.close()
  }
  rmSync(folder, { recursive: true })
  printTable(starts)

  const index = await warmIndex(
    syntheticCatalog(
      sets.flatMap(({ documents }) => documents),
      10_000,
    ),
    modelNamed(model),
  )
  const rows = []
  for (const [name, { cases }] of Object.entries({
    'warm-up': sets[1]!,
    everyday: loadEveryday(),
    toole: sets[0]!,
    livemcp: sets[2]!,
  })) {
    const times: number[] = []
    const cpu = await cpuMicroseconds(async () => {
      for (const { query } of cases.slice(0, 200)) {
        const began = performance.now()
        await index.search({ query, limit: 5, visible: () => true })
        times.push(performance.now() - began)
      }
    })
    rows.push({
      'Requests, among 10,000 tools': name,
      'Median, ms': percentile(times, 0.5).toFixed(1),
      'p95, ms': percentile(times, 0.95).toFixed(1),
      'Mean CPU, ms': (cpu / 1000 / times.length).toFixed(1),
    })
  }
  index.close()
  printTable(rows)
}

for (const [name, run] of Object.entries({ quality, everyday, learning, speed })) {
  if ([undefined, name].includes(part)) await run()
}
