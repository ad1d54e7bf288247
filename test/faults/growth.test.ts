import { join } from 'node:path'
import { GCProfiler, getHeapStatistics } from 'node:v8'
import { expect, onTestFinished, test } from 'vitest'
import { stringify } from 'yaml'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { loadConfigFile, loadConfigObject } from '../../src/config/load.ts'
import { createCrib } from '../../src/index.ts'
import { parseHandle } from '../../src/registry/digest.ts'
import { compilePattern } from '../../src/registry/pattern.ts'
import { checkSchema } from '../../src/schema/check-schema.ts'
import { compareTools } from '../../src/schema/compare-tools.ts'
import { matchesPattern } from '../../src/schema/pattern.ts'
import { createValidator } from '../../src/schema/validate.ts'
import { startServer } from '../../src/server/server.ts'
import { scratchFolder } from '../support/scratch.ts'
import { LONG, manifest, post, report, scale, startShop } from './support.ts'

/** Growth in proportion gives 10, and growth by the square 100. */
const MOST_GROWTH = 25

const range = (length: number) => Array.from({ length }, (_, index) => index)
const keyed = (size: number, value) => Object.fromEntries(range(size).map((index) => [`k${index}`, value(index)]))
const usedHeap = () => getHeapStatistics().used_heap_size

/** CPU time, and all that was allocated on the heap: unlike its peak, that does not depend on when the collector ran. */
async function costOf(work: () => unknown) {
  const profiler = new GCProfiler()
  profiler.start()
  const [heap, cpu] = [usedHeap(), process.cpuUsage()]
  await work()
  const { user, system } = process.cpuUsage(cpu)
  let bytes = usedHeap() - heap
  for (const { beforeGC, afterGC } of profiler.stop().statistics)
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize
  return { ms: (user + system) / 1000, bytes }
}

/** Each gives the work for an input of a size, and checks that it was really done. */
const SUBJECTS: Record<string, (size: number) => unknown> = {
  async 'A tools/call of 10,000 values'(size) {
    const config = await loadConfigObject((await startShop()).config, '.')
    const options = { host: '127.0.0.1', port: 0, store: join(scratchFolder(), 'a.db'), dataDir: scratchFolder() }
    const server = await startServer({ ...options, config, adminToken: 'admin', logger })
    onTestFinished(() => server.close())
    await post(`${server.url}/v1/tools`, { manifests: [manifest('shop.get')] }, { authorization: 'Bearer admin' })
    const params = { name: 'shop__get', arguments: { lines: range(size * 100).map((id) => ({ id })) } }
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })
    return async () => expect(await (await post(`${server.url}/mcp`, body)).text()).toContain('"version":"1.0.0"')
  },
  'Handles and patterns on 10,000 characters': (size) => () => {
    const text = 'a'.repeat(size * 100)
    parseHandle(`shop.${text}@${text}#${text}`)
    expect([compilePattern('*a*a*a*b')(text), matchesPattern('^(a+)+$', `${text}!`)]).toEqual([false, false])
  },
  'A schema of 100 properties, checked and compared': (size) => () => {
    const schemaOf = (most) => ({ type: 'object', properties: keyed(size, () => ({ type: 'integer', maximum: most })) })
    const [before, after] = [5, 6].map((most) => ({ name: 'a', inputSchema: schemaOf(most) }))
    expect(checkSchema(after.inputSchema)).toEqual([])
    createValidator(after.inputSchema)(keyed(size, () => 1))
    expect(compareTools(before, after).verdict).toBe('compatible')
  },
  'A config of 100 consumers'(size) {
    const consumers = keyed(size, (index) => ({ token: `t${index}`, tools: { [`a${index}.*`]: '^1' } }))
    const file = join(scratchFolder({ 'toolcrib.yaml': stringify({ consumers }) }), 'toolcrib.yaml')
    return async () => expect(Object.keys((await loadConfigFile(file)).config.consumers!)).toHaveLength(size)
  },
  'Publishing 100 tools': (size) => async () => {
    const crib = await createCrib({ sources: { shop: { http: { url: 'http://127.0.0.1:9' } } } })
    await crib.api('POST /v1/tools', { manifests: range(size).map((index) => manifest(`shop.t${index}`)) })
    expect(crib.resolve(`shop.t${size - 1}`).version).toBe('1.0.0')
    await crib.close()
  },
}

test.for(Object.keys(SUBJECTS))('at ten times the size, time and memory grow in proportion: %s', async (name) => {
  const works: any[] = [await SUBJECTS[name](100), await SUBJECTS[name](1000)]
  const least = works.map(() => ({ ms: Infinity, bytes: Infinity }))
  for (let round = 0; round < scale(2, 8); round++) {
    for (const [index, work] of works.entries()) {
      const { ms, bytes } = await costOf(work)
      least[index] = { ms: Math.min(ms, least[index].ms), bytes: Math.min(bytes, least[index].bytes) }
    }
  }
  const [usual, tenfold] = least
  const [time, memory] = [tenfold.ms / usual.ms, tenfold.bytes / usual.bytes]
  const from = `from ${usual.ms.toFixed(1)} ms and ${(usual.bytes / 2 ** 20).toFixed(1)} MiB`
  report(`${name}, times ten`, `CPU × ${time.toFixed(1)}, allocation × ${memory.toFixed(1)}, ${from}`)
  expect(memory).toBeLessThan(MOST_GROWTH)
  if (LONG) expect(time).toBeLessThan(MOST_GROWTH)
})
