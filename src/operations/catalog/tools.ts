import * as z from 'zod'
import { usersOf } from '../../analysis/moves.ts'
import type { DeepReadonly } from '../../base/schema-types.ts'
import { servedByOf } from '../../call/placement.ts'
import { accepts, compareVersions, isCompatible } from '../../registry/acceptance.ts'
import type { Catalog } from '../../registry/catalog.ts'
import { handleOf } from '../../registry/digest.ts'
import { upgradeChain } from '../../registry/graph.ts'
import { requireTool, requireVersion } from '../../registry/lookup.ts'
import { opensNewLine } from '../../registry/marks.ts'
import { DEFAULT_POOL, type Edge, type Tool, type ToolVersion } from '../../registry/model.ts'
import { jsonObjectField } from '../../registry/specs/manifest.ts'
import { traitsOf } from '../../registry/traits.ts'
import { runnerOf } from '../../resolver/serving.ts'
import { operation } from '../operation.ts'
import { blockShape, showBlock } from '../releases/blocks.ts'
import {
  bumpShape,
  comparisonShape,
  definitionShape,
  deprecationShape,
  effectShape,
  showStamp,
  stampShape,
  standingShape,
  verdictShape,
} from '../shapes.ts'
import { baselineOf, headsOf, standingIn } from './tool-counts.ts'

const versionShape = z.object({
  version: z.string(),
  standing: standingShape,
  pools: z.array(z.string()),
  baseline: z.string().optional().describe('The version that consumers move from when they get this one.'),
  newMajor: z.boolean().describe('No further pool has its major yet, so only an admin can release it or roll it out.'),
  name: z.string().describe('The wire name.'),
  handle: z.string(),
  digest: z.string(),
  binding: jsonObjectField,
  servedBy: z.string().optional().describe('The version whose code runs, where the source changed in place.'),
  effect: effectShape,
  categories: z.array(z.string()).optional(),
  examples: z.array(z.string()).optional(),
  cost: z.number().optional(),
  published: stampShape,
  rolledBack: stampShape.optional(),
  retired: stampShape.optional(),
  deprecation: deprecationShape.optional(),
})

const edgeShape = z.object({
  from: z.string(),
  to: z.string(),
  verdict: verdictShape,
  bump: bumpShape,
  compatible: z.boolean().describe('Proved, or accepted by an admin.'),
  accepted: stampShape.optional(),
})

const toolInput = z.strictObject({ id: z.string() })

export const toolOperations = {
  'GET /v1/tools/{id}': operation({
    name: 'getTool',
    summary: "A tool's history: its versions, highest first, and the verdicts between them",
    role: 'viewer',
    input: toolInput,
    output: z.object({
      id: z.string(),
      current: z.string(),
      waiting: z.array(z.string()).describe('The versions that wait for a decision, one for each major.'),
      frozen: z.boolean().describe('After a rollback, nothing releases the tool until a person does.'),
      rollout: z.string().optional(),
      blocked: blockShape.optional().describe('While this is set, no version is served.'),
      versions: z.array(versionShape),
      edges: z.array(edgeShape),
    }),
    handler({ id }, { core: { catalog } }) {
      const tool = requireTool(catalog, id)
      const versions = tool.versions.map((version) => showVersion(catalog, tool, version))
      const [current, waiting] = headsOf(catalog, tool)
      return {
        id,
        current: current.version.version,
        waiting: waiting.map(({ version }) => version.version),
        frozen: tool.frozen,
        rollout: tool.rollout,
        blocked: tool.blocked && showBlock(tool.blocked),
        versions,
        edges: tool.edges.map(showEdge),
      }
    },
  }),

  'GET /v1/tools/{id}/versions/{version}': operation({
    name: 'getVersion',
    summary: 'One version, with its definition exactly as published',
    role: 'viewer',
    input: toolInput.extend({ version: z.string() }),
    output: versionShape.extend({
      id: z.string(),
      definition: definitionShape,
      responseSchema: jsonObjectField.optional().describe('What its OpenAPI document says that it answers.'),
      traits: jsonObjectField.describe('As published, without overrides.'),
    }),
    handler({ id, version }, { core: { catalog } }) {
      const tool = requireTool(catalog, id)
      const found = requireVersion(tool, version)
      const { definition, responseSchema, traits } = found
      return { id, ...showVersion(catalog, tool, found), definition, responseSchema, traits }
    },
  }),

  'GET /v1/tools/{id}/diff': operation({
    name: 'diffVersions',
    summary: 'What callers of one version experience with another, and the upgrade chain between them',
    role: 'viewer',
    input: toolInput.extend({ from: z.string(), to: z.string() }),
    output: comparisonShape.extend({
      compatible: edgeShape.shape.compatible,
      chain: z.array(comparisonShape.extend({ from: z.string(), to: z.string() })),
      consumers: z
        .array(z.object({ consumer: z.string(), pool: z.string(), version: z.string() }))
        .describe('Who gets either version now.'),
    }),
    handler({ id, from, to }, { core: { catalog, gateway } }) {
      const tool = requireTool(catalog, id)
      const [start, end] = [requireVersion(tool, from), requireVersion(tool, to)]
      const chain = upgradeChain(tool, start, end).map(([a, b]) => ({
        from: a.version,
        to: b.version,
        ...compareVersions(a, b),
      }))
      const consumers = [...new Set([start, end])].flatMap((side) =>
        usersOf(gateway, [side]).map(({ consumer, pool }) => ({ consumer, pool, version: side.version })),
      )
      return { ...compareVersions(start, end), compatible: accepts(tool, end, start), chain, consumers }
    },
  }),
}

function showVersion(catalog: Catalog, tool: Tool, version: ToolVersion): DeepReadonly<z.output<typeof versionShape>> {
  const runner = runnerOf(catalog, tool, version)
  const knownPools = [...new Set([DEFAULT_POOL, ...tool.versions.flatMap(({ pools }) => pools)])]
  const otherPools = knownPools.filter((pool) => !version.pools.includes(pool))
  return {
    version: version.version,
    standing: standingIn(catalog, tool, version),
    pools: version.pools,
    baseline: baselineOf(tool, version)?.version,
    // A name that no pool has yet stands for every new pool.
    newMajor: [...otherPools, ''].every((pool) => opensNewLine(tool, version, pool)),
    name: version.wireName,
    handle: handleOf(version),
    digest: version.digest,
    binding: { ...version.binding },
    servedBy: typeof runner === 'string' ? undefined : servedByOf({ version, runner }),
    ...traitsOf(catalog, version),
    published: showStamp(version.published),
    rolledBack: version.rolledBack && showStamp(version.rolledBack),
    retired: version.retired && showStamp(version.retired),
    deprecation: version.deprecation,
  }
}

function showEdge(edge: Edge): z.output<typeof edgeShape> {
  return { ...edge, compatible: isCompatible(edge), accepted: edge.accepted && showStamp(edge.accepted) }
}
