import { expect, test } from 'vitest'
import { startServer } from '../support/server.ts'
import { startUpstream } from '../support/upstream.ts'

test("a publisher cannot read who called another team's tools, nor their usage or audit", async () => {
  const { mcp } = await startUpstream({ transport: 'http' })
  const { url, api } = await startServer({
    sources: { orders: { mcp }, ordershr: { mcp } },
    consumers: { app: { token: 'app', tools: { '*': '*' } } },
    operators: {
      team: { token: 'team', role: 'publisher', namespaces: ['orders'] },
      auditor: { token: 'auditor', role: 'viewer' },
    },
  })
  const send = async (token, path, body?) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
    return (await fetch(url + path, { headers, method: body ? 'POST' : 'GET', body: JSON.stringify(body) })).json()
  }
  await expect.poll(async () => (await api('GET /v1/tools', {})).items).toHaveLength(2)
  for (const tool of ['orders.echo', 'ordershr.echo']) await send('app', '/v1/calls', { tool })

  for (const path of ['/v1/calls', '/v1/calls?tool=*', '/v1/usage?by=tool', '/v1/audit']) {
    const read = async (token) => JSON.stringify(await send(token, path))
    await expect.poll(() => read('auditor')).toContain('ordershr.echo')
    expect(await read('team')).toContain('orders.echo')
    expect(await read('team')).not.toContain('ordershr')
  }
})
