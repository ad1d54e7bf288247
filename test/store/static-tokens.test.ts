import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { hashToken } from '../../src/access/tokens.ts'
import { silentLogger as logger } from '../../src/base/logger.ts'
import { loadConfigFile } from '../../src/config/load.ts'
import { startServer } from '../../src/server/server.ts'
import { scratchFolder } from '../support/scratch.ts'
import { onBothDatabases, usePostgres } from './support.ts'

const agent = (token, tools = '*') => ({ consumers: { agent: { token, tools: { [tools]: '*' } } } })

onBothDatabases(usePostgres(), (place) => {
  let file: string
  beforeEach(() => void (file = join(scratchFolder(), 'toolcrib.yaml')))

  function load(config) {
    writeFileSync(file, JSON.stringify(config))
    return loadConfigFile(file)
  }

  async function start(config) {
    const options = { host: '127.0.0.1', port: 0, store: place.location, dataDir: scratchFolder(), logger }
    const server = await startServer({ ...options, adminToken: 'admin', config: await load(config) })
    onTestFinished(() => server.close())
    /** Those of the tokens that let someone in. */
    async function takes(...tokens: string[]) {
      await server.core.ledger.catchUp()
      const ask = (token) =>
        fetch(`${server.url}/v1/status`, { headers: { authorization: `Bearer ${token}`, connection: 'close' } })
      const answers = await Promise.all(tokens.map(ask))
      return tokens.filter((_, index) => answers[index].status !== 401)
    }
    return { ...server, takes }
  }

  test('a token that was rotated out works on no node, and neither a start nor another edit brings it back', async () => {
    const running = await start(agent('old'))
    const rotated = await start(agent('new'))
    const late = await start(agent('old'))
    await running.reload(await load(agent('old', 'shop.*')))
    for (const node of [running, rotated, late]) expect(await node.takes('old', 'new')).toEqual(['new'])
    expect(late.core.configHistory.held).toContain('for the consumer agent was replaced')
    expect(rotated.core.configHistory.held).toBeUndefined()

    const log = JSON.stringify(await late.core.store.revisions())
    for (const secret of ['"old"', '"new"', hashToken('old'), hashToken('new')]) expect(log).not.toContain(secret)

    await rotated.reload(await load(agent('old')))
    expect(await late.takes('old', 'new')).toEqual(['old'])
    expect(late.core.configHistory.held).toBeUndefined()
  })

  test('a replaced config neither lets a removed operator in nor ends a token that came later', async () => {
    const before = { operators: { ada: { role: 'admin', token: 'ada' } }, ...agent(undefined) }
    await start(before)
    await start({ operators: { bob: { role: 'viewer', token: 'bob' } }, ...agent('agent') })
    expect(await (await start(before)).takes('ada', 'bob', 'agent')).toEqual(['bob', 'agent'])
  })

  test('with no other server running, a replaced token returns at a start on SQLite only', async () => {
    for (const token of ['old', 'new']) await (await start(agent(token))).core.close()
    const node = await start(agent('old'))
    expect(await node.takes('old', 'new')).toEqual([node.core.store.dialect === 'sqlite' ? 'old' : 'new'])
  })
})
