import { execFile } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { cosine, toVector } from '../../src/search/vector.ts'
import { openEncoder } from '../../src/sources/embeddings/encoders.ts'
import { runCli } from '../support/cli.ts'
import { openCrib, takes } from '../support/crib.ts'
import { reply, startService } from '../support/http-service.ts'
import { ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { MODELS, needsModel, ORIGINAL_MODEL, staticModelFiles } from './models.ts'
import { openShop } from './shop.ts'

afterEach(() => void vi.unstubAllEnvs())

const firstFor = async (crib, query: string) => (await crib.task().search(query)).tools[0]?.id

describe('the default model', () => {
  test('finds tools by meaning, marks weak matches, and works offline', async (context) => {
    await needsModel(context)
    vi.stubEnv('TOOLCRIB_MODELS', MODELS)
    const crib = await openShop({ search: { model: true } })
    await crib.register({ id: 'maps.route', description: '查询两个地点之间的驾车路线', inputSchema: takes(), run() {} })
    await crib.indexed()

    expect(await firstFor(crib, 'will it rain in Oslo tomorrow?')).toBe('sky.forecast')
    expect(await firstFor(crib, 'has my package been delivered')).toBe('orders.get_shipment')
    expect(await firstFor(crib, 'I want to be reimbursed')).toBe('billing.refund')
    expect(await firstFor(crib, 'orders.add_note')).toBe('orders.add_note')
    expect(await crib.task().search('read a text file')).not.toHaveProperty('gap')
    expect((await crib.task().search('text my neighbour about the party')).gap).toMatch(/^These are only weak matches/)
    expect((await crib.task().search('play jazz')).gap).toMatch(/^No tool is close to this request/)
    // The model cannot read Chinese, so it has no say.
    expect(await crib.task().search('驾车路线')).toEqual({ tools: [expect.objectContaining({ id: 'maps.route' })] })
  })

  test('gives the vectors of its ONNX export when it is built from safetensors', async (context) => {
    const exported = await openEncoder(await needsModel(context))
    const original = await needsModel(context, ORIGINAL_MODEL)
    context.skip(!existsSync(join(original, 'model.safetensors')), 'the hub gave an ONNX file for this model')
    const built = await openEncoder(original)
    for (const text of ['read file', 'Where is the shipment of my order?', 'lorem ipsum '.repeat(400)])
      expect(cosine(toVector(await exported(text, false)), toVector(await built(text, false)))).toBeGreaterThan(0.95)
  })

  test('can be closed while it embeds', async (context) => {
    const crib = await openCrib({ search: { model: await needsModel(context) } })
    const tools = Array.from({ length: 300 }, (_, n) => ({
      id: `a.t${n}`,
      description: `Ledger ${n}.`,
      inputSchema: takes(),
      run() {},
    }))
    await crib.register(tools)
    const indexing = crib.indexed().catch((error) => error.message)
    await expect.poll(async () => (await crib.task().search('bookkeeping')).tools, { interval: 5 }).not.toEqual([])
    await crib.close()
    expect([undefined, 'The search index is closed.']).toContain(await indexing)
  })

  test('lets the process exit while it embeds', async (context) => {
    const script = `import { createCrib } from './dist/index.js'
      const crib = await createCrib({ search: { model: process.argv[1] } })
      const tool = (_, n) => ({ id: 'a.t' + n, description: 'Ledger ' + n, inputSchema: { type: 'object' }, run() {} })
      await crib.register(Array.from({ length: 500 }, tool))
      while ((await crib.task().search('bookkeeping')).tools.length === 0) await new Promise((go) => setTimeout(go, 20))
      process.exit(0)`
    const args = ['--input-type=module', '--eval', script, await needsModel(context)]
    expect(await promisify(execFile)(process.execPath, args, { cwd: ROOT })).toEqual({ stdout: '', stderr: '' })
  })
})

const STATIC = staticModelFiles([
  ['umbrella', 'weather'],
  ['money', 'reimburse'],
  ['harpsichord', 'lichen'],
])

/** A hub with one model, `acme/tiny`, whose weights come once `gate` resolves. */
async function startHub(gate?: Promise<unknown>) {
  const hub = await startService(async ({ url }, response) => {
    const listing = { sha: 'c0ffee1234', siblings: Object.keys(STATIC).map((rfilename) => ({ rfilename })) }
    if (url === '/api/models/acme/tiny/revision/main') return reply(response, 200, {}, JSON.stringify(listing))
    const file = STATIC[url.replace('/acme/tiny/resolve/c0ffee1234/', '')]
    if (url.endsWith('.safetensors')) await gate
    return file ? reply(response, 200, { 'content-length': file.length }, file) : reply(response, 404)
  })
  const cache = scratchFolder()
  for (const [name, value] of Object.entries({
    HF_ENDPOINT: hub.url,
    HF_HUB_OFFLINE: '',
    HF_TOKEN: '',
    TOOLCRIB_MODELS: cache,
  }))
    vi.stubEnv(name, value)
  return { ...hub, cache }
}

test('keywords answer while a model is downloaded, once, by commit and with progress', async () => {
  let finish = (_?: unknown) => {}
  const hub = await startHub(new Promise((resolve) => (finish = resolve)))
  const logger = { ...silentLogger, info: vi.fn() }
  const store = join(scratchFolder(), 'store.db')
  const crib = await openShop({ store, logger, search: { model: 'acme/tiny' } })
  expect(await firstFor(crib, 'weather')).toBe('sky.forecast')
  expect(await firstFor(crib, 'umbrella')).toBeUndefined()
  expect((await crib.api('GET /v1/status', {})).search.semantic).toEqual({ state: 'indexing' })

  finish()
  await crib.indexed()
  expect(await firstFor(crib, 'umbrella')).toBe('sky.forecast')
  expect(logger.info).toHaveBeenCalledWith(expect.anything(), 'Downloading acme/tiny at c0ffee1: 0 of 0 MB')
  await crib.close()

  hub.stop()
  const restarted = await openShop({ store, search: { model: 'acme/tiny' } })
  await restarted.indexed()
  expect(await firstFor(restarted, 'reimburse')).toBe('billing.refund')
})

test.each([
  ['acme/absent', /acme\/absent could not be downloaded: .* answered HTTP 404\. Check the name/],
  ['./models/absent', /there is no folder .*absent/],
  ['.', /has no readable config\.json/],
])('the model %s fails with its cause, leaves no files, and keywords go on', async (model, cause) => {
  const { cache } = await startHub()
  const logger = { ...silentLogger, warn: vi.fn() }
  const crib = await openShop({ logger, search: { model } })
  await expect(crib.indexed()).rejects.toThrow(cause)
  expect(logger.warn).toHaveBeenCalledWith({}, expect.stringMatching(cause))
  expect(await firstFor(crib, 'weather')).toBe('sky.forecast')
  expect(readdirSync(cache)).toEqual([])
})

test('a model and an endpoint cannot both be set', async () => {
  const search = { model: true, embeddings: { url: 'http://127.0.0.1/v1', model: 'm' } }
  await expect(openCrib({ search })).rejects.toThrow(/either "model" or "embeddings"/)
})

test('init turns the model on and says what it will download, unless told not to', async () => {
  const cwd = scratchFolder()
  const { stdout } = await runCli(['init'], { cwd, env: { TOOLCRIB_MODELS: join(cwd, 'models') } })
  expect(stdout).toContain('will download its model, Xenova/all-MiniLM-L6-v2 (24 MB)')
  expect(readFileSync(join(cwd, 'toolcrib.yaml'), 'utf8')).toMatch(/^search:\s+\{? ?model: true/m)

  expect((await runCli(['init', '--force', '--no-model'], { cwd })).stdout).not.toContain('download')
  expect(readFileSync(join(cwd, 'toolcrib.yaml'), 'utf8')).not.toMatch(/^search:/m)
})

test('without the runtime, a static model works, and a transformer names the command to run', async () => {
  const transformer = { ...STATIC, 'config.json': '{"model_type":"bert"}' }
  const inFolder = (name, files) => Object.entries<string>(files).map(([file, content]) => [`${name}/${file}`, content])
  const install = scratchFolder({
    ...Object.fromEntries([...inFolder('static', STATIC), ...inFolder('bert', transformer)]),
    'package.json': readFileSync(`${ROOT}package.json`),
    'node_modules/.keep': '',
    'main.js': `import { createCrib } from 'toolcrib'
      for (const model of ['static', 'bert']) {
        const crib = await createCrib({ search: { model } })
        await crib.register({ id: 'sky.forecast', description: 'The weather.', inputSchema: { type: 'object' }, run() {} })
        console.log(await crib.indexed().then(() => 'ready', (error) => error.message))
      }`,
  })
  for (const part of ['dist', 'src/base/packages.cjs']) cpSync(ROOT + part, join(install, part), { recursive: true })
  for (const name of readdirSync(`${ROOT}node_modules`).filter((each) => each !== 'onnxruntime-node'))
    symlinkSync(`${ROOT}node_modules/${name}`, join(install, 'node_modules', name))
  // The script also ends by itself, with its registries still open.
  const { stdout } = await promisify(execFile)(process.execPath, ['main.js'], { cwd: install })
  expect(stdout).toMatch(/^ready\n.*npm install --ignore-scripts onnxruntime-node\n$/)
})
