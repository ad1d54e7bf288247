import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import type { Setting } from '../walk.ts'
import { holds, prints, serve, writeToolLists } from './shop.ts'

export const frontPages: Record<string, Setting> = {
  'README.md'(project) {
    project.copy('examples/rollout', '.')
    writeToolLists(project)
    project.write({ '.cursor/mcp.json': { mcpServers: { orders: { command: 'node', args: ['orders.js'] } } } })
    return {
      'npm start': { notRun: 'It installs from npm. order-service.test.ts runs the start script.' },
      'npm test': { notRun: 'It installs from npm, and runs this test.' },
      'bridge suggest': { notRun: 'It is part of what the example prints, and upgrade.test.ts holds it to that.' },
      createCrib: {
        given: `
          const question = 'What is the total of order A-1001?'
          const call = { name: 'orders__get_order', arguments: '{"order_id":"A-1001"}' }
          const message = { tool_calls: [{ id: 'a', type: 'function', function: call } as const] }`,
        ...holds('[replies, await crib.close()]', 'shipped'),
      },
      'toolcrib init': { before: () => project.run('mkdir client && cd client'), ...prints('1 source: orders') },
      'toolcrib diff': { before: () => project.run('cd ~') },
      'rollout start': { before: () => serve(project), ...prints('running at') },
    }
  },

  'docs/architecture.md': () => ({ 'write:': { notRun: 'It is a diagram.' } }),

  'docs/reference/files.md': ({ folder }) => ({
    $schema: {
      andThen: 'consumers: {}',
      after: () => expect(existsSync(join(folder, 'node_modules/toolcrib/schemas/config.json'))).toBe(true),
    },
  }),
}
