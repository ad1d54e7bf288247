import * as z from 'zod'
import { requireNamespace, requireRole, type Operator } from '../../access/principal.ts'
import { ToolcribError } from '../../base/errors.ts'
import type { Catalog } from '../../registry/catalog.ts'
import type { Directory } from '../../registry/directory.ts'
import { Draft } from '../../registry/draft.ts'
import { versionNamed } from '../../registry/managed.ts'
import { keyOf } from '../../registry/model.ts'
import { namespaceOf } from '../../registry/names.ts'
import { repositorySpec } from '../../registry/specs/repository.ts'
import { ACTIONS, makePlan, type Plan, type PlanRequest, type PlanStep } from '../../sync/plan/plan.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { configWarnings } from '../settings/config-warnings.ts'
import { acceptUnknownField, forceField, movesShape, reasonField, showStamp, stampShape } from '../shapes.ts'
import { forceNeeded, requireRightToAccept } from '../writing.ts'
import { recentUse } from './recent-use.ts'

const planInput = z.strictObject({
  repository: repositorySpec,
  commit: z
    .string()
    .regex(/^[\w.+/-]{1,100}$/, 'Give a commit hash or a tag.')
    .optional(),
  prune: z.boolean().optional().describe('Also remove what this repository applied before and no longer has.'),
  acceptUnknown: acceptUnknownField,
})

const itemShape = z.object({
  kind: z.enum(['version', 'release', 'deprecation', 'consumer', 'policy', 'bridge']),
  name: z.string(),
  pool: z.string().optional(),
})

const planShape = z.object({
  id: z.string().describe('Changes with anything that the plan says, and with no other write.'),
  steps: z.array(
    itemShape.extend({
      action: z.enum(ACTIONS),
      role: z.enum(['publisher', 'admin']),
      before: z.unknown().optional(),
      after: z.unknown().optional(),
      notes: z.array(z.string()).optional(),
    }),
  ),
  moves: movesShape,
  leftovers: z.array(itemShape).describe('What `prune` would remove.'),
  drift: z.array(z.string()).describe('What was changed outside the repository.'),
  marks: z.array(z.string()).describe('Rollbacks, retirements and revocations, which stay.'),
  objections: z.array(z.string()).describe('What `force` overrides.'),
  warnings: z
    .array(z.string())
    .describe('Likely mistakes in its consumers and policies, such as a pattern that matches no tool.'),
  lastApplied: stampShape.extend({ commit: z.string().optional() }).optional(),
})

export const gitopsOperations = {
  'POST /v1/plan': operation({
    name: 'plan',
    summary: "What applying a repository's manifests, pools, consumers, policies and bridges would change",
    role: 'viewer',
    input: planInput,
    output: planShape,
    async handler(request, { core }) {
      const { plan, draft } = await preview(core, request)
      const warnings = warningsOf(draft.catalog, core.gateway.directory.after(draft), request)
      const objections = [...plan.objections, ...(await trafficToRetired(core, plan))]
      return { ...plan, objections, warnings, lastApplied: lastApplied(core, request) }
    },
  }),

  'POST /v1/apply': operation({
    name: 'apply',
    summary: 'Make the registry as a repository has it: all in one revision, or nothing',
    role: 'publisher',
    input: planInput.extend({
      plan: z.string().optional().describe('The id of a plan. If that is no longer what would happen, nothing does.'),
      force: forceField,
      reason: reasonField,
    }),
    output: planShape.extend({ changed: z.boolean() }),
    async handler({ plan: expected, force, reason, ...request }, { core, operator }) {
      const { repository, commit } = request
      if (request.acceptUnknown) requireRightToAccept(operator, reason)
      const traffic = request.prune ? await trafficToRetired(core, (await preview(core, request)).plan) : []
      const by = { actor: operator.name, reason: reason ?? `apply ${repository.name}${commit ? ` at ${commit}` : ''}` }
      const applied = await core.ledger.commit(by, (draft) => {
        const plan = makePlan(core.gateway, draft, request)
        const changed = plan.steps.length > 0
        const isRepeat = !changed && core.catalog.repositories.get(repository.name)?.plan === expected
        if (expected !== undefined && expected !== plan.id && !isRepeat) throw stale(plan)
        for (const step of plan.steps) authorize(operator, step)
        const objections = [...plan.objections, ...traffic]
        if (objections.length > 0 && !force) throw forceNeeded(objections, plan.moves)
        if (objections.length > 0) draft.markForced()
        return { ...plan, objections, changed }
      })
      const warnings = warningsOf(core.catalog, core.gateway.directory, request)
      return { ...applied, warnings, lastApplied: lastApplied(core, request) }
    },
  }),
}

// A node that is a moment behind would make a plan that is stale from the start.
async function preview(core: Core, request: PlanRequest): Promise<{ plan: Plan; draft: Draft }> {
  await core.ledger.catchUp()
  const draft = new Draft(core.catalog, { actor: '', time: Date.now() })
  return { plan: makePlan(core.gateway, draft, request), draft }
}

function warningsOf(catalog: Catalog, directory: Directory, { repository }: PlanRequest): string[] {
  return configWarnings(catalog, directory, {
    consumers: Object.entries(repository.consumers ?? {}).map(([name, spec]) => ({ name, spec })),
    policies: repository.policies?.map((spec) => ({ name: spec.name, spec })),
  })
}

function trafficToRetired(core: Core, { steps }: Plan): Promise<string[]> {
  const retired = steps.filter(({ kind, action }) => kind === 'version' && action === 'remove')
  return recentUse(
    core,
    retired.flatMap((step) => versionNamed(core.catalog, step) ?? []),
  )
}

function authorize(operator: Operator, step: PlanStep): void {
  requireRole(operator, step.role, `The ${keyOf(step)}${step.kind === 'release' ? ', a new major,' : ''}`)
  if (step.role !== 'admin') requireNamespace(operator, namespaceOf(step.name))
}

function stale(plan: Plan): ToolcribError {
  const message = 'The plan is stale: something that it depends on has changed since. Nothing was changed. Plan again.'
  return new ToolcribError('refused', 'stale_plan', message, { details: { plan } })
}

function lastApplied({ catalog }: Core, { repository }: PlanRequest): z.output<typeof planShape>['lastApplied'] {
  const last = catalog.repositories.get(repository.name)
  return last && { ...showStamp(last), commit: last.commit }
}
