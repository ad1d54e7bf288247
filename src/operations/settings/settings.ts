import * as z from 'zod'
import type { Operator } from '../../access/principal.ts'
import { ToolcribError } from '../../base/errors.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Draft } from '../../registry/draft.ts'
import { requireConsumer } from '../../registry/lookup.ts'
import type { Consumer } from '../../registry/model.ts'
import { removeSetting, type SettingKind } from '../../registry/settings.ts'
import { consumerSpec } from '../../registry/specs/consumer.ts'
import { nameField } from '../../registry/specs/fields.ts'
import { policySpec } from '../../registry/specs/policy.ts'
import { sourceSpec } from '../../registry/specs/source.ts'
import { isDown } from '../../sources/source.ts'
import type { Core } from '../core.ts'
import { sourceStatus, sourceStatuses, sourceStatusShape } from '../monitoring/status.ts'
import { operation, type Operation } from '../operation.ts'
import { pageInput, pageOf, pageShape } from '../paging.ts'
import { reasonField, showStamp, stampShape } from '../shapes.ts'
import { commit } from '../writing.ts'
import { configWarnings, type WrittenSettings } from './config-warnings.ts'
import { putConsumer, putPolicy, putSource } from './rules.ts'

const ownerShape = z.enum(['file', 'api'])
const namedInput = z.strictObject({ name: nameField, reason: reasonField })
const writtenShape = z.object({ changed: z.boolean(), warnings: z.array(z.string()) })
const consumerShape = z.object({
  name: z.string(),
  owner: ownerShape,
  spec: consumerSpec,
  revoked: stampShape.optional(),
})

export const settingsOperations = {
  'GET /v1/consumers': operation({
    name: 'listConsumers',
    summary: 'List consumers',
    role: 'viewer',
    input: z.strictObject(pageInput),
    output: pageShape(consumerShape),
    handler: (page, { core: { catalog } }) =>
      pageOf(catalog.consumers, page, (consumer) => showConsumer(catalog, consumer)),
  }),

  'GET /v1/consumers/{name}': operation({
    name: 'getConsumer',
    summary: 'One consumer, with its contract',
    role: 'viewer',
    input: z.strictObject({ name: z.string() }),
    output: consumerShape,
    handler: ({ name }, { core: { catalog } }) => showConsumer(catalog, requireConsumer(catalog, name)),
  }),

  'PUT /v1/consumers/{name}': operation({
    name: 'putConsumer',
    summary: 'Create or replace a consumer that the API owns',
    role: 'admin',
    input: namedInput.extend({ spec: consumerSpec }),
    output: writtenShape,
    handler: ({ name, spec, reason }, { core, operator }) =>
      write(core, operator, reason, (draft) => putConsumer(draft, name, spec), { consumers: [{ name, spec }] }),
  }),

  'DELETE /v1/consumers/{name}': removal('consumer', 'removeConsumer'),

  'POST /v1/consumers/{name}/revoke': operation({
    name: 'revokeConsumer',
    summary: 'Shut a consumer out at once, whatever its tokens, until it is restored',
    role: 'admin',
    input: namedInput,
    output: writtenShape,
    handler: ({ name, reason }, { core, operator }) =>
      write(core, operator, reason, (draft) => {
        requireConsumer(draft.catalog, name)
        if (!draft.catalog.revoked.get(name)) draft.add({ type: 'consumer-revoked', name })
      }),
  }),

  'POST /v1/consumers/{name}/restore': operation({
    name: 'restoreConsumer',
    summary: 'Lift a revocation',
    role: 'admin',
    input: namedInput,
    output: writtenShape,
    handler: ({ name, reason }, { core, operator }) =>
      write(core, operator, reason, (draft) => {
        if (draft.catalog.revoked.get(name)) draft.add({ type: 'consumer-restored', name })
        else requireConsumer(draft.catalog, name)
      }),
  }),

  'GET /v1/policies': operation({
    name: 'listPolicies',
    summary: 'List policies',
    role: 'viewer',
    input: z.strictObject(pageInput),
    output: pageShape(z.object({ name: z.string(), owner: ownerShape, spec: policySpec })),
    handler: (page, { core }) => pageOf(core.catalog.policies, page, (policy) => policy),
  }),

  'PUT /v1/policies/{name}': operation({
    name: 'putPolicy',
    summary: 'Create or replace a policy that the API owns',
    role: 'admin',
    input: namedInput.extend({ spec: policySpec }),
    output: writtenShape,
    handler: ({ name, spec, reason }, { core, operator }) =>
      write(core, operator, reason, (draft) => putPolicy(draft, name, spec), { policies: [{ name, spec }] }),
  }),

  'DELETE /v1/policies/{name}': removal('policy', 'removePolicy'),

  'GET /v1/sources': operation({
    name: 'listSources',
    summary: 'List sources, with their health on this node',
    role: 'viewer',
    input: z.strictObject(pageInput),
    output: pageShape(sourceStatusShape),
    async handler(page, { core }) {
      const { items, next } = pageOf(core.catalog.sources, page, (settings) => settings)
      return { items: await sourceStatuses(core, items), next }
    },
  }),

  'PUT /v1/sources/{name}': operation({
    name: 'putSource',
    summary: 'Create or replace a source that the API owns: a URL, with no command, variable or secret',
    role: 'admin',
    input: namedInput.extend({ spec: sourceSpec }),
    output: writtenShape,
    handler: ({ name, spec, reason }, { core, operator }) =>
      write(core, operator, reason, (draft) => putSource(draft, name, spec)),
  }),

  'DELETE /v1/sources/{name}': removal('source', 'removeSource'),

  'POST /v1/sources/{name}/sync': operation({
    name: 'syncSource',
    summary: "Read a source's tools now",
    role: 'admin',
    input: z.strictObject({ name: z.string() }),
    output: sourceStatusShape,
    async handler({ name }, { core }) {
      const watch = core.sync.get(name)
      if (!watch)
        throw new ToolcribError('not-found', 'unknown_source', `No source named "${name}" lists tools on this node.`)
      // A source that has failed waits before it tries again, but a person may just have mended it.
      if (isDown(watch.watched.source.health)) watch.watched.source.wake()
      await watch.sync()
      return sourceStatus(core, watch.watched.settings)
    },
  }),
}

function removal(kind: SettingKind, operationName: string): Operation<typeof namedInput, typeof writtenShape> {
  return operation({
    name: operationName,
    summary: `Remove a ${kind} that the API owns`,
    role: 'admin',
    input: namedInput,
    output: writtenShape,
    handler: ({ name, reason }, { core, operator }) =>
      write(core, operator, reason, (draft) => removeSetting(draft, kind, name, 'api')),
  })
}

/** Warns of mistakes in what is written. */
async function write(
  core: Core,
  operator: Operator,
  reason: string | undefined,
  change: (draft: Draft) => void,
  written: WrittenSettings = {},
): Promise<z.output<typeof writtenShape>> {
  const changed = await commit(core, operator, { reason }, (draft) => {
    change(draft)
    return draft.changes.length > 0
  })
  return { changed, warnings: configWarnings(core.catalog, core.gateway.directory, written) }
}

function showConsumer(catalog: Catalog, consumer: Consumer): z.output<typeof consumerShape> {
  const revoked = catalog.revoked.get(consumer.name)
  return { ...consumer, revoked: revoked && showStamp(revoked) }
}
