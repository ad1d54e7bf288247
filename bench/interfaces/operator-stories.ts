// What an operator looks at, and sets.
import type { Story } from './step.ts'

const CHANGED = '"changed":true'

/** Much that is read is kept until the next revision, so each round begins with one. */
const looking: Story = async ({ step, given, serial, toolAt }) => {
  const { id, query } = toolAt(serial)
  await given('PUT /v1/consumers/{name}', { name: 'restless', spec: { tags: { round: String(serial) } } })
  await step('status', { api: ['GET /v1/status', {}], cli: 'status', page: ['/', 'Busiest tools'], holds: '"ok"' })
  await step('list', {
    api: ['GET /v1/tools', {}],
    cli: 'list --limit 100',
    page: ['/tools', 'released'],
    holds: '"id"',
  })
  await step('list, by standing', {
    api: ['GET /v1/tools', { standing: 'released' }],
    cli: 'list --standing released --limit 100',
    page: ['/tools?standing=released', '1.0.0'],
    holds: '"id"',
  })
  await step('list, by words', {
    api: ['GET /v1/tools', { query }],
    page: [`/tools?q=${encodeURIComponent(query)}`, '1.0.0'],
    holds: '"id"',
  })
  await step('history', { api: ['GET /v1/tools/{id}', { id }], cli: `history ${id}`, holds: '1.0.0' })
  await step('graph', { cli: `graph ${id}`, holds: '1.0.0' })
  await step('show', {
    api: ['GET /v1/tools/{id}/versions/{version}', { id, version: '1.0.0' }],
    cli: `show ${id}`,
    page: [`/tools/${id}`, '_id'],
    holds: 'inputSchema',
  })
  await step("a tool's consumers", {
    api: ['GET /v1/tools/{id}/consumers', { id }],
    page: [`/tools/${id}?tab=use`, 'lister'],
    holds: 'lister',
  })
  await step("a consumer's tools", {
    api: ['GET /v1/consumers/{name}/tools', { name: 'agent' }],
    page: ['/consumers/agent', 'newest'],
    holds: '1.0.0',
  })
  await step('explain', {
    api: ['POST /v1/explain', { tool: id, consumer: 'agent' }],
    cli: `explain ${id} --consumer agent`,
    page: [`/consumers/agent?tool=${id}`, `Gets${id}`],
    holds: 'chosen',
  })
  await step('latest errors', { api: ['GET /v1/tools/{id}/errors', { id }], holds: 'items' })
  await step('savings', { api: ['POST /v1/savings', { query }], as: 'agent', holds: '"saved"' })
  await step('calls', { api: ['GET /v1/calls', {}], cli: 'calls', page: ['/calls', 'agent'], holds: 'agent' })
  await step('usage', { api: ['GET /v1/usage', { by: 'tool,version,consumer' }], cli: 'usage', holds: 'agent' })
  await step('audit', { api: ['GET /v1/audit', {}], cli: 'audit', page: ['/audit', 'restless'], holds: 'restless' })
  await step('audit, of one tool', {
    api: ['GET /v1/audit', { name: id }],
    cli: `audit ${id}`,
    page: [`/tools/${id}?tab=history`, 'published'],
    holds: 'published',
  })
  await step('scorecard', {
    api: ['GET /v1/scorecard', {}],
    cli: 'scorecard',
    page: ['/scorecard', 'No source has drifted'],
    holds: 'no-drift',
  })
  await step('metrics', { path: '/metrics', holds: 'toolcrib_' })
  await step('OpenAPI document', { path: '/openapi.json', holds: '/v1/search' })
}

const consumers: Story = async ({ step }) => {
  const [name, spec] = ['newcomer', { tools: { 'desk.*': '^1.0.0' }, deny: ['*.delete_*'] }]
  await step('consumer set', {
    api: ['PUT /v1/consumers/{name}', { name, spec }],
    cli: `consumer set ${name} spec.yaml`,
    files: () => ({ 'spec.yaml': spec }),
    holds: CHANGED,
  })
  await step('consumer list', {
    api: ['GET /v1/consumers', {}],
    cli: 'consumer list',
    page: ['/consumers', name],
    holds: name,
  })
  await step('consumer show', {
    api: ['GET /v1/consumers/{name}', { name }],
    cli: `consumer show ${name}`,
    holds: name,
  })
  for (const verb of ['revoke', 'restore'] as const) {
    const api = [`POST /v1/consumers/{name}/${verb}`, { name }] as const
    await step(`consumer ${verb}`, { api, cli: `consumer ${verb} ${name}`, holds: CHANGED })
  }
  await step('consumer remove', {
    api: ['DELETE /v1/consumers/{name}', { name }],
    cli: `consumer remove ${name}`,
    holds: CHANGED,
  })
}

const tokens: Story = async ({ step }) => {
  const first = await step('token issue', {
    api: ['POST /v1/tokens', { grant: { consumer: 'agent' } }],
    cli: 'token issue agent',
    holds: 'active',
  })
  await step('token list', { api: ['GET /v1/tokens', {}], cli: 'token list', holds: first.id })
  const { id } = await step('token rotate', {
    api: ['POST /v1/tokens/{id}/rotate', { id: first.id }],
    cli: `token rotate ${first.id}`,
    holds: 'active',
  })
  await step('token revoke', { api: ['DELETE /v1/tokens/{id}', { id }], cli: `token revoke ${id}`, holds: 'revoked' })
}

const signingIn: Story = async ({ step }) => {
  await step('who am I', { api: ['GET /v1/me', {}], holds: 'admin' })
  await step('sign-in link', { api: ['POST /v1/sign-in-links', {}], library: false, cli: 'console', holds: 'code' })
  const { token } = await step('sign in', { api: ['POST /v1/session', {}], library: false, holds: 'token' })
  await step('sign out', { api: ['DELETE /v1/session', {}], as: token, library: false, holds: '"ended":true' })
}

const policies: Story = async ({ step }) => {
  const [name, spec] = ['own-records', { tools: ['*.approve_*'], bind: { account_id: 'caller.subject' } }]
  await step('policy set', {
    api: ['PUT /v1/policies/{name}', { name, spec }],
    cli: `policy set ${name} spec.yaml`,
    files: () => ({ 'spec.yaml': spec }),
    holds: CHANGED,
  })
  await step('policy list', { api: ['GET /v1/policies', {}], cli: 'policy list', holds: name })
  await step('policy remove', {
    api: ['DELETE /v1/policies/{name}', { name }],
    cli: `policy remove ${name}`,
    holds: CHANGED,
  })
}

const approvals: Story = async ({ step, given, serial, toolAt }) => {
  const { id: tool, arguments: args } = toolAt(serial)
  // A rejection is repeated to the same call, so each round's policy names another approver.
  const spec = { tools: [tool], approve: true, approvers: [`approver${serial}`] } as const
  await given('PUT /v1/policies/{name}', { name: 'ask-first', spec })
  const { handle } = await given('POST /v1/resolve', { tool })
  const { approval: id = '' } = await step('ask for approval', {
    api: ['POST /v1/approvals', { handle, arguments: args }],
    holds: '"operator"',
  })
  await step('approvals', { api: ['GET /v1/approvals', {}], cli: 'approvals', page: ['/approvals', tool], holds: id })
  await step('approvals, one', { api: ['GET /v1/approvals/{id}', { id }], cli: `approvals ${id}`, holds: 'waiting' })
  await step('approve', { api: ['POST /v1/approvals/{id}/approve', { id }], cli: `approve ${id}`, holds: '"approved"' })
  await step('call, once approved', { api: ['POST /v1/calls', { handle, arguments: args }], holds: 'done' })
  const { approval: next = '' } = await given('POST /v1/approvals', { handle, arguments: args })
  await step('reject', {
    api: ['POST /v1/approvals/{id}/reject', { id: next }],
    cli: `reject ${next}`,
    holds: '"rejected"',
  })
  await given('DELETE /v1/policies/{name}', { name: 'ask-first' })
}

const bridges: Story = async ({ step }) => {
  const written = [{ name: 'ahead', tool: 'desk.*', from: '^1', to: '^2', arguments: [{ set: 'page', value: 1 }] }]
  const files = () => ({ 'bridges.yaml': written })
  await step('breaks', { api: ['GET /v1/breaks', {}], page: ['/bridges', 'Changed in place'], holds: 'total' })
  await step('bridge suggest', {
    api: ['POST /v1/bridges/suggest', { tool: 'desk.*' }],
    cli: 'bridge suggest desk.*',
    holds: 'suggestions',
  })
  await step('bridge replay', {
    api: ['POST /v1/bridges/replay', { bridges: written }],
    cli: 'bridge replay bridges.yaml',
    files,
    holds: 'ahead',
  })
  await step('bridge set', {
    api: ['POST /v1/bridges', { bridges: written }],
    cli: 'bridge set bridges.yaml',
    files,
    holds: CHANGED,
  })
  await step('bridge list', { api: ['GET /v1/bridges', {}], cli: 'bridge list', holds: 'ahead' })
  await step('bridge remove', {
    api: ['DELETE /v1/bridges/{name}', { name: 'ahead' }],
    cli: 'bridge remove ahead',
    holds: CHANGED,
  })
}

const sources: Story = async ({ step, upstream }) => {
  const [name, spec] = ['another', { http: { url: upstream } }]
  await step('source set', {
    api: ['PUT /v1/sources/{name}', { name, spec }],
    cli: `source set ${name} spec.yaml`,
    files: () => ({ 'spec.yaml': spec }),
    holds: CHANGED,
  })
  await step('source list', { api: ['GET /v1/sources', {}], cli: 'source list', page: ['/sources', name], holds: name })
  await step('source sync', {
    api: ['POST /v1/sources/{name}/sync', { name: 'desk' }],
    cli: 'source sync desk',
    holds: '"up"',
  })
  await step('source remove', {
    api: ['DELETE /v1/sources/{name}', { name }],
    cli: `source remove ${name}`,
    holds: CHANGED,
  })
}

export const OPERATOR_STORIES = [looking, consumers, tokens, signingIn, policies, approvals, bridges, sources]
