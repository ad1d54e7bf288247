// What the budget for results and code mode save, and what a script costs: npm run bench -- scripts [tokens|overhead|peer]
import { deepStrictEqual } from 'node:assert'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { silentLogger as logger } from '../src/base/logger.ts'
import type * as Library from '../src/index.ts'
import { installFastMcp } from './gateway/packages.mjs'
import { JOBS, type Job } from './scripts/jobs.ts'
import { Model } from './scripts/model.ts'
import { makeWorkspace } from './scripts/workspace.ts'
import { built } from './support/built.ts'
import { percentile, printTable } from './support/report.ts'
import { CLI, folderWith } from './support/server.ts'

const { createCrib } = await built<typeof Library>('src/index.ts')
const parts = process.argv.length > 2 ? process.argv.slice(2) : ['tokens', 'overhead', 'peer']
const MODES = { whole: { maxResultTokens: 10_000_000 }, budget: {}, script: { code: true } }
type Solved = Record<keyof typeof MODES, Model>

const freshSources = () =>
  Object.fromEntries(
    Object.entries(makeWorkspace(folderWith({}))).map(([name, mcp]) => [name, { mcp, trustHints: true }]),
  )

async function solve(crib: Library.Crib, job: Job, options: Partial<Library.TurnOptions>): Promise<Model> {
  const model = new Model(crib.task(), job.request, options)
  await model.find(job.tools)
  const answer = options.code ? resultIn(await model.call('run_code', { code: job.script })) : await job.byCalls(model)
  deepStrictEqual(answer, job.expected)
  await model.answer(answer)
  return model
}

function resultIn(text: string): unknown {
  return (JSON.parse(text) as { result: unknown }).result
}

async function countTokens(): Promise<void> {
  const solved = JOBS.map(() => ({}) as Solved)
  for (const [mode, options] of Object.entries(MODES)) {
    const crib = await createCrib({ sources: freshSources(), logger })
    for (const [index, job] of JOBS.entries()) solved[index]![mode as keyof Solved] = await solve(crib, job, options)
    await crib.close()
  }
  const rowOf = (Job: string, jobs: readonly Solved[]) => {
    const total = (mode: keyof Solved, key: 'tokens' | 'roundTrips') =>
      jobs.reduce((sum, job) => sum + job[mode][key], 0)
    const saved = (mode: keyof Solved) =>
      `${total(mode, 'tokens').toLocaleString('en')} (${(100 - (100 * total(mode, 'tokens')) / total('whole', 'tokens')).toFixed(1)}%)`
    return {
      Job,
      'Whole results': total('whole', 'tokens').toLocaleString('en'),
      'Budget (saved)': saved('budget'),
      'Script (saved)': saved('script'),
      'Round trips': (['whole', 'budget', 'script'] as const).map((mode) => total(mode, 'roundTrips')).join(' / '),
      'Reads of one result': Math.max(...jobs.map(({ budget }) => budget.reads)),
    }
  }
  printTable([
    ...JOBS.map(({ name }, index) => rowOf(name, [solved[index]!])),
    rowOf(
      '**With large results**',
      solved.filter(({ budget }) => budget.reads > 0),
    ),
    rowOf(
      '**Without**',
      solved.filter(({ budget }) => budget.reads === 0),
    ),
    rowOf('**All**', solved),
  ])
}

/** The median time of each, taken in turns, after a fifth as many rounds to warm up. */
async function medians(rounds: number, works: readonly (() => Promise<unknown>)[]): Promise<number[]> {
  const times = works.map((): number[] => [])
  for (let round = -Math.ceil(rounds / 5); round < rounds; round++) {
    for (const [index, work] of works.entries()) {
      const began = performance.now()
      await work()
      if (round >= 0) times[index]!.push(performance.now() - began)
    }
  }
  return times.map((each) => percentile(each, 0.5))
}

async function timeOverhead(): Promise<void> {
  const crib = await createCrib({ logger })
  await crib.register({ id: 'bench.echo', effect: 'read', inputSchema: { type: 'object' }, run: (args) => args })
  const turn = await crib.task().turn({ format: 'mcp', code: true })
  const run = (code: string) => async () => {
    const [result] = await turn.run([{ name: 'run_code', arguments: { code } }])
    if (result!.isError) throw new Error(JSON.stringify(result!.content))
  }
  const began = performance.now()
  await run('')()
  const first = performance.now() - began
  const cpu = process.cpuUsage()
  const [empty] = await medians(200, [run('')])
  const emptyCpu = process.cpuUsage(cpu)
  const [calls] = await medians(20, [run('for (let n = 0; n < 500; n++) await tools.bench__echo({ n })')])
  printTable([
    {
      'The first script, ms': first.toFixed(0),
      'A warm, empty script, ms': empty!.toFixed(2),
      'Its CPU time, ms': ((emptyCpu.user + emptyCpu.system) / 240_000).toFixed(2),
      'Each call in a row, ms': ((calls! - empty!) / 500).toFixed(3),
    },
  ])
  await crib.close()
}

async function connect(command: string, args: string[], cwd?: string): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' })
  await client.connect(new StdioClientTransport({ command, args, cwd, stderr: 'ignore' }))
  await client.listTools()
  return client
}

async function timePeer(): Promise<void> {
  const config = { sources: freshSources(), consumers: { bench: { tools: { '*': '*' }, expose: 'code' } } }
  const ours = await connect(process.execPath, [CLI, 'stdio', '--consumer', 'bench'], folderWith(config))
  const peerArgs = [
    join(import.meta.dirname, 'scripts/fastmcp-code-mode.py'),
    JSON.stringify(makeWorkspace(folderWith({}))),
  ]
  const peer = await connect(installFastMcp('code-mode'), peerArgs)
  const checked = (client: Client, name: string, code: string, expected: unknown) => async () => {
    const { content, isError } = await client.callTool({ name, arguments: { code } })
    const text = content[0]?.type === 'text' ? content[0].text : ''
    if (isError) throw new Error(text)
    const answer =
      client === ours ? resultIn(text) : typeof expected === 'string' ? text : (JSON.parse(text) as unknown)
    deepStrictEqual(answer, expected)
  }
  const rows = []
  for (const { name, script, python, expected } of [
    { name: 'No call', script: 'return 1', python: 'return 1', expected: 1 },
    ...JOBS,
  ]) {
    const [toolcrib, fastMcp] = (await medians(Number(process.env.ROUNDS ?? 15), [
      checked(ours, 'run_code', script, expected),
      checked(peer, 'execute', `import asyncio\nimport json\n${python}`, expected),
    ])) as [number, number]
    rows.push({
      Job: name,
      'toolcrib, ms': toolcrib.toFixed(1),
      'FastMCP, ms': fastMcp.toFixed(1),
      Ratio: (toolcrib / fastMcp).toFixed(2),
    })
  }
  printTable(rows)
  await Promise.all([ours.close(), peer.close()])
}

if (parts.includes('tokens')) await countTokens()
if (parts.includes('overhead')) await timeOverhead()
if (parts.includes('peer')) await timePeer()
