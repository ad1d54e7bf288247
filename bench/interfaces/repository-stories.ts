// Work on a whole namespace: from a repository, in CI, and on the store itself.
import { compareTools } from '../support/library.ts'
import type { MadeUpTool } from './catalog.ts'
import { manifestOf } from './fixture.ts'
import type { Story } from './step.ts'

const CHANGED = '"changed":true'

export function manifestFiles(tools: readonly MadeUpTool[], minor: number): Record<string, unknown> {
  return Object.fromEntries(tools.map((tool) => [`shop/tools/${tool.definition.name}.yaml`, manifestOf(tool, minor)]))
}

/** Every tool of the repository gets a new minor. */
const applying: Story = async ({ step, shop, serial }) => {
  const manifests = shop.map((tool) => manifestOf(tool, serial))
  const target = `shop.*@1.${serial}.0`
  const registry = { name: 'shop', pools: { stable: [target] } }
  const repository = { ...registry, manifests }
  const changes = manifests.map(({ id, version, inputSchema }) => ({
    id,
    version,
    definition: { name: id.replace('shop.', ''), inputSchema },
  }))
  const files = () => ({ ...manifestFiles(shop, serial), 'shop/registry.yaml': { ...registry, manifests: ['tools'] } })

  await step('check', { cli: 'check --base HEAD shop/tools', files, holds: '"compatible"' })
  await step('lint', { cli: 'lint shop/tools', holds: '"findings"' })
  await step('impact', { api: ['POST /v1/impact', { changes }], cli: 'impact shop/tools', holds: '"compatible"' })
  await step('plan', { api: ['POST /v1/plan', { repository }], cli: 'plan shop/registry.yaml', holds: '"release"' })
  await step('apply', { api: ['POST /v1/apply', { repository }], cli: 'apply shop/registry.yaml', holds: CHANGED })
  for (const verb of ['rollback', 'release'] as const)
    await step(`${verb}, of a namespace`, {
      api: [`POST /v1/${verb}`, { target }],
      cli: `${verb} ${target}`,
      holds: CHANGED,
    })
}

const locking: Story = async ({ step, given }) => {
  const [consumer, label, only] = ['agent', 'production', ['desk.*']]
  await step('lock', {
    api: ['POST /v1/lock', { consumer, only }],
    cli: `lock desk.* --consumer ${consumer}`,
    holds: 'desk.',
  })
  const lock = await given('POST /v1/lock', { consumer, only })
  await step('lock --check', { api: ['POST /v1/lock/check', { lock }], cli: 'lock --check', holds: '"same"' })
  await step('types', { cli: 'types --lock', holds: 'desk.' })
  await step('lock --register', {
    api: ['PUT /v1/locks/{label}', { label, lock }],
    cli: `lock --register ${label}`,
    holds: CHANGED,
  })
  await step('lock --list', { api: ['GET /v1/locks', {}], cli: 'lock --list', holds: label })
  await step('lock --unregister', {
    api: ['DELETE /v1/locks/{label}', { label, consumer }],
    cli: `lock --unregister ${label}`,
    holds: CHANGED,
  })
}

const authoring: Story = async ({ step, desk, upstream }) => {
  const pairs = desk.map(({ definition: before }, at) => {
    const required = Object.keys(before.inputSchema.properties as object)
    // Each tenth tool comes to require all of its arguments, and one that it never had.
    const after = { ...before, inputSchema: { ...before.inputSchema, required: [...required, 'reason'] } }
    return [before, at % 10 === 0 ? after : before] as const
  })
  await step('init', { cli: 'init --force --config new.yaml', holds: 'new.yaml' })
  await step('snapshot', { cli: `snapshot --url ${upstream}/mcp/desk`, holds: 'inputSchema' })
  await step('diff', {
    library: () => pairs.map(([before, after]) => compareTools(before, after).verdict),
    cli: 'diff old.json new.json',
    files: () => ({
      'old.json': { tools: pairs.map(([before]) => before) },
      'new.json': { tools: pairs.map(([, after]) => after) },
    }),
    holds: '"breaking"',
  })
}

/** Each of these opens the whole store, or lists every source. */
const whole: Story = async ({ step, serial, toolAt }) => {
  const cases = Array.from({ length: 50 }, (_, at) => toolAt(at)).map(({ id, query }) => ({ query, tools: [id] }))
  await step('export', { cli: `export backup-${serial}.db`, holds: '"revisions"' })
  await step('import', { cli: `import backup-${serial}.db --data restored-${serial}`, holds: '"revisions"' })
  await step('doctor', { cli: 'doctor', holds: 'Tools listed' })
  await step('eval, of 50 cases', {
    cli: 'eval cases.yaml --consumer agent',
    files: () => ({ 'cases.yaml': cases }),
    holds: 'ecall',
  })
  await step('stdio, to its first answer', {
    cli: 'stdio --consumer agent',
    stdin: `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' })}\n`,
    holds: '"result"',
  })
}

export const REPOSITORY_STORIES = [applying, locking, authoring, whole]
