import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { main } from '../../src/cli/main.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { chatCall, completion, object, scriptedEndpoint, string } from './shop.ts'

const tool = (name, description, key) => ({ name, description, inputSchema: object({ [key]: string }) })
const tools = [
  tool('track', 'Tracks a parcel.', 'order_id'),
  tool('forecast', 'Rain or sunshine tomorrow.', 'city'),
  tool('remove_by_id', 'Removes a saved customer address from the book.', 'id'),
  tool('remove_by_name', 'Removes a saved customer address from the book.', 'name'),
  ...Array.from({ length: 20 }, (_, n) => tool(`other${n}`, `Job${n}.`, 'x')),
]
const cases = [
  { query: 'where is parcel A-1', tools: ['track'], arguments: { order_id: 'A-1' } },
  { query: 'umbrella needed', tools: ['tools.forecast'], arguments: { city: 'Oslo' } },
  { query: 'hello', tools: [] },
]

/** In this process, since each new one would load the tokenizer again. */
async function runEval(args) {
  const printed = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'])
    vi.spyOn(process[name], 'write').mockImplementation((text) => ((printed[name] += String(text)), true))
  vi.stubEnv('OPENAI_API_KEY', 'secret-key').stubEnv('OPENAI_BASE_URL', undefined).stubEnv('FORCE_COLOR', undefined)
  try {
    await main(['eval', ...args])
    return { ...printed, code: process.exitCode ?? 0, json: args.includes('--json') && JSON.parse(printed.stdout) }
  } finally {
    process.exitCode = undefined
    vi.restoreAllMocks().unstubAllEnvs()
  }
}

function evaluate(
  args,
  { text = cases.map((each) => `${JSON.stringify(each)}\r\n\r\n`).join(''), file = 'cases.jsonl' } = {},
) {
  const cwd = scratchFolder({ 'tools.json': JSON.stringify({ tools }), [file]: text })
  return runEval([join(cwd, file), '--tools', join(cwd, 'tools.json'), ...args])
}

test('it reports recall, tokens, misses and confusable tools', async () => {
  const { code, json } = await evaluate(['--json', '--min-recall', '50%'])
  expect(json).toMatchObject({
    ok: true,
    cases: 3,
    tools: 24,
    recall: 0.5,
    misses: [{ query: 'umbrella needed', missing: ['tools.forecast'] }],
    confusable: [{ tools: ['tools.remove_by_id', 'tools.remove_by_name'], differences: ['inputs'] }],
  })
  expect(json.tokens.loaded).toBeLessThan(json.tokens.all / 3)
  expect(code).toBe(0)
})

test('it fails under a threshold, and says which', async () => {
  const { code, stdout } = await evaluate(['--min-recall', '0.9', '--max-confusable', '0'])
  expect(stdout).toContain('50.0% recall is under the 90.0% required.\nConfusable pairs: 1, over the 0 allowed.')
  expect(code).toBe(1)
})

/** Searches where it lacks the tool, and gets the city wrong. */
function model({ messages, tools: shown }) {
  const has = (name) => shown.some((each) => each.function.name === name)
  if (messages[0].content === 'hello') return completion('Hello.', shown.length)
  if (messages[0].content.includes('parcel'))
    return completion([chatCall('a', 'tools__track', { order_id: 'A-1' })], shown.length)
  const call = has('tools__forecast')
    ? chatCall('b', 'tools__forecast', { city: 'Rome' })
    : chatCall('a', 'search_tools', { query: 'rain' })
  return completion([call], shown.length)
}

test('with a model it compares dynamic loading to loading everything, and waits out a rate limit', async () => {
  const { url, requests } = await scriptedEndpoint((body, index) =>
    index === 1 ? new Response('', { status: 429 }) : model(body),
  )
  const { code, json } = await evaluate(['--json', '--model', 'm', '--url', `${url}/v1`, '--min-arguments', '1'])
  const failures = [{ query: 'umbrella needed', problem: 'sent {"city":"Rome"}' }]
  expect(json.model).toMatchObject({
    dynamic: { selection: 1, arguments: 0.5, inputTokens: (2 + (1 + 2) + 1) / 3, failures },
    all: { selection: 1, arguments: 0.5, inputTokens: 24, failures },
  })
  expect(requests[0]).toMatchObject({ path: '/v1/chat/completions', model: 'm', authorization: 'Bearer secret-key' })
  expect(code).toBe(1)
})

test('an endpoint that refuses all tools still gives the dynamic figures', async () => {
  const { url } = await scriptedEndpoint((body) =>
    body.tools.length > 10 ? new Response('Too many for secret-key.', { status: 400 }) : model(body),
  )
  const { code, stdout } = await evaluate(['--model', 'm', '--url', url])
  expect(stdout).toMatch(/Tool selection +100.0%[^]*all tools was refused.*HTTP 400: Too many for …\./)
  expect(code).toBe(0)
})

test.for([
  [[], '- query: a\n  tools: [trak]', 'cases.yaml:2: [0].tools[0]: "trak" is no tool'],
  [[], '- query: a\n  tools: []\n- query: " "\n  tools: []', 'cases.yaml:3: [1].query'],
  [[], '- { query: a, tools: [track], args: {} }', 'args'],
  [[], '', 'There is no case'],
  [['--min-recall', '90'], '[]', 'Use a share from 0 to 1'],
  [['--min-selection', '1'], '[]', 'need --model'],
])('bad input is named: %j %j', async ([args, text, message]) => {
  const { code, stderr } = await evaluate(args, { text, file: 'cases.yaml' })
  expect(stderr).toContain(message)
  expect(code).toBe(2)
})

test("the example's cases run against its config", async () => {
  const folder = `${ROOT}examples/orders`
  const args = [`${folder}/cases.yaml`, '--config', `${folder}/toolcrib.yaml`, '--consumer', 'desk', '--json']
  const { json, stderr } = await runEval(args)
  expect(json).toMatchObject({ cases: 4, recall: 1 })
  expect(stderr).toBe('')
})
