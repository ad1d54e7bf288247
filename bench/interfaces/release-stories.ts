// How versions come and go.
import { callOf } from './agent-stories.ts'
import { manifestOf } from './fixture.ts'
import type { Story } from './step.ts'

const CHANGED = '"changed":true'

const lifecycle: Story = async ({ step, given, serial, orders: [tool] }) => {
  const manifest = manifestOf(tool, serial)
  const { id, version } = manifest
  const target = `${id}@${version}`
  const mark = (verb: 'release' | 'unrelease' | 'rollback' | 'deprecate' | 'undeprecate' | 'retire' | 'unretire') =>
    step(verb, { api: [`POST /v1/${verb}`, { target }], cli: `${verb} ${target}`, holds: CHANGED })

  await step('publish', {
    api: ['POST /v1/tools', { manifests: [manifest] }],
    cli: 'publish manifest.yaml',
    files: () => ({ 'manifest.yaml': manifest }),
    holds: '"created":true',
  })
  await step('diff, of two versions', {
    api: ['GET /v1/tools/{id}/diff', { id, from: '1.0.0', to: version }],
    page: [`/tools/${id}?version=${version}&tab=changes`, 'Proved'],
    holds: 'compatible',
  })
  await mark('release')
  await step('drill', { api: ['POST /v1/drill', { target }], cli: `drill ${target}`, holds: '"ok":true' })
  await mark('deprecate')
  await mark('undeprecate')
  await mark('unrelease')
  await given('POST /v1/release', { target })
  await mark('rollback')
  await mark('retire')
  await mark('unretire')
  for (const verb of ['block', 'unblock'] as const)
    await step(verb, { api: [`POST /v1/${verb}`, { pattern: id }], cli: `${verb} ${id}`, holds: CHANGED })
  await step('blocks', { api: ['GET /v1/blocks', {}], cli: 'blocks', holds: '"items"' })
}

const rollouts: Story = async ({ step, given, serial, orders: [, tool] }) => {
  const { id } = tool
  const manifest = manifestOf(tool, serial)
  const target = `${id}@${manifest.version}`
  const steer = (verb: 'pause' | 'resume' | 'promote' | 'cancel' | 'abort', holds: string) =>
    step(`rollout ${verb}`, { api: [`POST /v1/rollouts/{id}/${verb}`, { id }], cli: `rollout ${verb} ${id}`, holds })

  await given('POST /v1/tools', { manifests: [manifest] })
  await step('replay, of 20 calls', {
    api: ['POST /v1/replay', { target, limit: 20 }],
    cli: `replay ${target} --limit 20`,
    holds: '"recorded":20',
  })
  const start = { target, steps: ['shadow', 50, 100], advance: 'manual' } as const
  await step('rollout start', {
    api: ['POST /v1/rollouts', start],
    cli: `rollout start ${target} --steps shadow,50,100 --manual`,
    holds: '"state":"running"',
  })
  await step('call, while it is shadowed', callOf(tool))
  await steer('promote', '"percent":50')
  await step('call, at 50%', callOf(tool))
  await step('rollout status', {
    api: ['GET /v1/rollouts/{id}', { id }],
    cli: `rollout status ${id}`,
    page: [`/rollouts/${id}`, 'Gates'],
    holds: '"gates"',
  })
  await step('rollout list', {
    api: ['GET /v1/rollouts', {}],
    cli: 'rollout list',
    page: ['/rollouts', target],
    holds: target,
  })
  await steer('pause', '"state":"paused"')
  await steer('resume', '"state":"running"')
  await steer('cancel', '"state":"cancelled"')
  await given('POST /v1/rollouts', start)
  await steer('abort', '"state":"rolled-back"')
}

const accepting: Story = async ({ step, given, serial, orders: [, , tool] }) => {
  // Nobody can prove what a pattern with a back-reference admits.
  const majorOf = (major: number) => ({
    ...manifestOf(tool),
    version: `${major}.0.0`,
    inputSchema: { type: 'object', properties: { code: { type: 'string', pattern: `^(.{1,${major}})\\1$` } } },
  })
  const [target, reason] = [`${tool.id}@${2 * serial + 1}.0.0`, 'Wider']
  await given('POST /v1/tools', { manifests: [majorOf(2 * serial), majorOf(2 * serial + 1)] })
  await step('accept', {
    api: ['POST /v1/accept', { target, reason }],
    cli: `accept ${target} --reason ${reason}`,
    holds: CHANGED,
  })
}

const registering: Story = async ({ step, serial, orders: [tool] }) => {
  const { description, inputSchema, version } = manifestOf(tool, serial)
  await step('register a function', {
    library: (crib) => crib.register({ id: 'local.lookup', version, description, inputSchema, run: () => 'done' }),
    holds: '"created":true',
  })
}

export const RELEASE_STORIES = [lifecycle, rollouts, accepting, registering]
