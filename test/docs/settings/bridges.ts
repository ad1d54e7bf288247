import { number, REFUND_IN_CENTS, text, tool } from '../../bridge/support.ts'
import { startUpstream } from '../../support/upstream.ts'
import type { Setting } from '../walk.ts'
import { serve } from './shop.ts'

export const bridges: Record<string, Setting> = {
  async 'docs/bridges.md'(project) {
    const tools = [tool('refund', { order: text, amount: number, reason: text }, ['order'])]
    const upstream = await startUpstream({ transport: 'http', tools })
    project.write({
      'toolcrib.yaml': {
        sources: { billing: { mcp: upstream.mcp } },
        consumers: { support: { token: 'the-token-of-support', tools: { 'billing.*': '^1' } } },
        recording: [{ tools: ['billing.*'], sample: 1 }],
      },
    })
    await serve(project)
    const refund = (args, code = 0) =>
      project.run(
        `toolcrib call billing.refund --consumer support --args '${JSON.stringify({ order: 'A-1', ...args })}'`,
        code,
      )
    await refund({ amount: 5 })
    upstream.update({ tools: [REFUND_IN_CENTS] })
    await project.run('toolcrib source sync billing')
    await refund({})
    await refund({ amount: 5 }, 1)
    return {
      'demo.js': { notRun: 'It needs Chromium and two packages from npm, and upgrade.test.ts runs it.' },
      'scale: amount_cents': { file: 'bridge.yaml' },
    }
  },
}
