import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { loadConfigFile } from '../../src/config/load.ts'
import { openCore } from '../../src/open-core.ts'
import { reply, startService } from '../support/http-service.ts'
import { scratchFolder } from '../support/scratch.ts'
import { onBothDatabases, usePostgres } from './support.ts'

const configFile = (config) => join(scratchFolder({ 'toolcrib.yaml': JSON.stringify(config) }), 'toolcrib.yaml')
const granting = (pattern) => ({ consumers: { agent: { tools: { [pattern]: '*' } } } })

async function granted(core) {
  await core.ledger.catchUp()
  return Object.keys(core.catalog.consumers.get('agent').spec.tools).join()
}

/** With `edition`, the node has that config as if it had read it from the file. */
async function start(store, file, edition?) {
  const config = { ...(await loadConfigFile(edition ? configFile(edition) : file)), file }
  const core = await openCore({ config, store, logger })
  onTestFinished(() => core.close())
  await core.sync.ready()
  return core
}

/** An MCP server whose every list comes from the replica that `pick` names: the new one has one tool more. */
async function startReplicas(pick: () => string) {
  const { url } = await startService(({ body }, response) => {
    const { id, method, params } = JSON.parse(body || '{}')
    const answer = (part) =>
      reply(response, 200, { 'content-type': 'application/json' }, JSON.stringify({ jsonrpc: '2.0', id, ...part }))
    if (id === undefined) return reply(response, body ? 202 : 405)
    if (method === 'initialize') {
      const { protocolVersion } = params
      return answer({
        result: { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } },
      })
    }
    if (method !== 'tools/list') return answer({ error: { code: -32_601, message: 'Method not found' } })
    const description = pick()
    const names = description === 'new' ? ['get', 'put'] : ['get']
    answer({ result: { tools: names.map((name) => ({ name, description, inputSchema: { type: 'object' } })) } })
  })
  return configFile({ sources: { up: { mcp: { url } } } })
}

async function syncInTurn(cores, rounds) {
  for (let round = 0; round < rounds; round++) {
    for (const core of cores) {
      // A list that repeats the last one does not ask the store, and these rounds are quicker than its polling.
      await core.ledger.catchUp()
      await core.sync.get('up').sync()
    }
  }
  await cores[0].ledger.catchUp()
  return { revision: cores[0].catalog.revision, running: cores[0].catalog.tools.get('up.get').running[0].version }
}

onBothDatabases(usePostgres(), (place) => {
  test('nodes that each reach another replica do not flap, and follow a real revert', async () => {
    const replicas = ['old', 'old']
    const files = await Promise.all([0, 1].map((index) => startReplicas(() => replicas[index])))
    const cores = await Promise.all(files.map((file) => start(place.location, file)))
    expect(await syncInTurn(cores, 1)).toEqual({ revision: 2, running: '1.0.0' })
    replicas[0] = 'new'
    expect(await syncInTurn(cores, 5)).toEqual({ revision: 3, running: '1.0.1' })
    expect(cores[1].sync.get('up').status.error).toContain('half deployed')
    replicas[0] = 'old'
    expect(await syncInTurn(cores, 1)).toEqual({ revision: 4, running: '1.0.0' })
  })

  test('a node whose lists come from old and new replicas in turn does not flap', async () => {
    let script = ['old']
    let lists = 0
    const core = await start(place.location, await startReplicas(() => script[lists++ % script.length]))
    ;[script, lists] = [['new', 'old', 'new', ...Array(6).fill('old')], 0]
    expect(await syncInTurn([core], 20)).toEqual({ revision: 3, running: '1.0.1' })
  })

  test('a node that starts with a replaced config leaves the newer one, until a person saves it again', async () => {
    const file = configFile(granting('old.*'))
    await start(place.location, file)
    const newer = await start(place.location, file, granting('new.*'))
    writeFileSync(file, JSON.stringify(granting('old.*')))
    const late = await start(place.location, file)
    expect(await granted(newer)).toBe('new.*')
    expect(late.configHistory.held).toContain('replaced in revision 2')
    // As when only a manifest changes.
    await late.applyConfig(await loadConfigFile(file))
    expect([await granted(newer), late.configHistory.held]).toEqual(['new.*', expect.any(String)])
    writeFileSync(file, JSON.stringify(granting('old.*')))
    await late.applyConfig(await loadConfigFile(file))
    expect([await granted(newer), late.configHistory.held]).toEqual(['old.*', undefined])
  })

  test('with no other node running, a file that was reverted holds at once', async () => {
    const file = configFile({})
    for (const pattern of ['old.*', 'new.*', 'old.*']) {
      writeFileSync(file, JSON.stringify(granting(pattern)))
      const core = await start(place.location, file)
      expect(await granted(core)).toBe(pattern)
      await core.close()
    }
  })

  test('an earlier config waits for the nodes with the later one to go, and gives way when one returns', async () => {
    const file = configFile(granting('old.*'))
    await (await start(place.location, file)).close()
    const newer = await start(place.location, file, granting('new.*'))
    const late = await start(place.location, file)
    expect(await granted(late)).toBe('new.*')
    await newer.close()
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 31_000 })
    onTestFinished(() => void vi.useRealTimers())
    await expect.poll(() => granted(late)).toBe('old.*')
    await start(place.location, file, granting('new.*'))
    expect(await granted(late)).toBe('new.*')
  })
})
