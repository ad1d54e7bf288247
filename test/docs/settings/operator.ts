import { expect, onTestFinished } from 'vitest'
import { startService } from '../../support/http-service.ts'
import { needs } from '../../support/needs.ts'
import { POSTGRES_BIN, startPostgres } from '../../support/postgres.ts'
import type { Setting } from '../walk.ts'
import { orderManifest, prints, READY, SENDING, serve, serveOrders } from './shop.ts'

const ADMIN_TOKEN = 'the-token-of-the-admin'

export const operator: Record<string, Setting> = {
  'docs/platform.md'(project) {
    project.copy('examples/rollout')
    return { 'toolcrib serve': { until: READY }, 'traffic.js': { until: SENDING } }
  },

  'docs/access.md'() {
    return {
      'billing.refund': {
        given: 'consumers: { support: { tools: { "*": latest-stable } } }',
        file: 'toolcrib.yaml',
        loadedBy: 'toolcrib stdio --consumer support',
      },
      authorize: {
        given: `import { createCrib } from 'toolcrib'
          const ownerOf = async (order: unknown) => (order === 'A-1' ? 'ana' : 'ben')
          const read = (order_id: string) => ({ name: 'orders__get', arguments: { order_id } })`,
        andThen: `await crib.register({ id: 'orders.get', inputSchema: { type: 'object' }, run: () => 'A kettle.' })
          const turn = await crib.task({ subject: 'ana' }).turn({ format: 'mcp', preload: ['*'] })
          console.log(JSON.stringify(await turn.run([read('A-1'), read('A-2')])))`,
        after: (printed) => expect(printed).toMatch(/A kettle.*forbidden.*That is not your order/),
      },
    }
  },

  async 'docs/rollouts.md'(project) {
    project.copy('examples/rollout', '.')
    await serve(project)
    const traffic = await project.start('node traffic.js', SENDING)
    await traffic.stop()
    return {
      'demo.js': { notRun: 'It takes a while, and test/rollout/server.test.ts runs it.' },
      '--dry-run': prints('would start'),
      '--watch': { until: /started/ },
    }
  },

  async 'docs/gitops.md'(project) {
    const checkout = { token: 'the-token-of-checkout', tools: { 'orders.*': '^1' } }
    await serveOrders(project, { consumers: { checkout }, manifests: undefined })
    await project.run('toolcrib publish tools/order.yaml')
    project.write({ 'tools/order-v2.yaml': orderManifest('2.0.0') })
    for (const coupon of ['SPRING', undefined]) {
      const args = JSON.stringify({ order_id: 'A-1001', coupon })
      await project.run(`toolcrib call orders.get_order --consumer checkout --args '${args}'`)
    }
    return {
      'write toolcrib.lock': { before: () => project.setVariables({ TOOLCRIB_TOKEN: checkout.token }) },
      'name: shop': {
        before: () => project.run('unset TOOLCRIB_TOKEN'),
        file: 'registry.yaml',
        loadedBy: 'toolcrib plan',
      },
    }
  },

  async 'docs/console.md'(project) {
    await serveOrders(project, { operators: { ana: { role: 'viewer', token: 'the-token-of-ana' } } })
    project.swaps['TOOLCRIB_TOKEN=…'] = 'TOOLCRIB_TOKEN=the-token-of-ana'
    return {
      'this data folder': prints('/#code='),
      TOOLCRIB_URL: prints('/#code='),
      proxy_pass: { notRun: "It is a piece of nginx's config. test/console serves the console under a prefix." },
    }
  },

  async 'docs/observability.md'(project) {
    const call = () => project.run(`toolcrib call orders.get_order --consumer support --args '{}'`, 1)
    const collector = await startService()
    project.swaps['http://127.0.0.1:4318'] = collector.url
    project.setVariables({ OTEL_BSP_SCHEDULE_DELAY: '10' })
    await serveOrders(project)
    await call()
    return {
      '--result failed': prints('invalid_arguments'),
      '--follow': { until: /^\{.*"invalid_arguments"/ },
      'toolcrib usage': prints('1 call, 1 failed'),
      OTEL_EXPORTER: {
        until: READY,
        async after() {
          await call()
          await expect.poll(() => collector.requests[0]?.body).toContain('execute_tool orders__get_order')
        },
      },
    }
  },

  async 'docs/operations.md'(project, context) {
    needs(context, POSTGRES_BIN, 'PostgreSQL')
    const postgres = await startPostgres()
    onTestFinished(() => postgres.destroy())
    Object.assign(project.swaps, {
      'postgres://toolcrib@db.internal/toolcrib': await postgres.createDatabase(),
      'postgres://toolcrib@db.internal/new': await postgres.createDatabase(),
      'TOOLCRIB_ADMIN_TOKEN=…': `TOOLCRIB_ADMIN_TOKEN=${ADMIN_TOKEN}`,
      '0.0.0.0': '127.0.0.1',
    })
    project.write({ 'toolcrib.yaml': { consumers: { support: { tools: { '*': 'latest-stable' } } } } })
    return {
      'toolcrib serve': { until: /listening/ },
      'kubectl create': { notRun: 'It needs a cluster.' },
      'helm upgrade': { notRun: 'It needs a cluster. test/package/helm.test.ts checks the chart.' },
    }
  },
}
