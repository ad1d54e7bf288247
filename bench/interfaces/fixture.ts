// The company whose work is timed: its tools, its agents and its config.
import type { Manifest } from '../../src/registry/specs/manifest.ts'
import { namespacesOf, toolsOf, type MadeUpTool, type Namespace } from './catalog.ts'

const TOOLS_PER_CONSUMER = 100

export interface Fixture {
  readonly size: number
  readonly upstream: string
  readonly namespaces: readonly Namespace[]
  /** Three tools to release, roll out and accept new versions of. */
  readonly orders: readonly [MadeUpTool, MadeUpTool, MadeUpTool]
  /** A repository of manifests. */
  readonly shop: readonly MadeUpTool[]
  /** One MCP server's tools. */
  readonly desk: readonly MadeUpTool[]
  /** A tool of an MCP server, and another for each serial number. */
  readonly toolAt: (serial: number) => MadeUpTool
}

export function fixtureOf(size: number, upstream: string): Fixture {
  const namespaces = namespacesOf(size)
  const [orders, shop, desk, ...others] = namespaces
  const sample = [desk, ...others.filter((_, at) => at % 8 === 0)].flatMap(toolsOf)
  const callable = sample.filter(({ effect }) => effect !== 'destructive')
  return {
    size,
    upstream,
    namespaces,
    orders: toolsOf(orders) as [MadeUpTool, MadeUpTool, MadeUpTool],
    shop: toolsOf(shop),
    desk: toolsOf(desk),
    toolAt: (serial) => callable[(serial * 7919) % callable.length] as MadeUpTool,
  }
}

/** `agent` searches all tools, `lister` lists them all, and each other consumer has a few namespaces. */
export function configOf({ size, upstream, namespaces, orders }: Fixture): object {
  const sources = namespaces.map(({ name, kind }): [string, object] => [
    name,
    kind === 'http'
      ? { http: { url: upstream } }
      : { mcp: { url: `${upstream}/mcp/${name}` }, trustHints: true, refresh: '1h' },
  ])
  const teams = Array.from({ length: Math.ceil(size / TOOLS_PER_CONSUMER) }, (_, team): [string, object] => {
    const own = [0, 7, 31].map((step) => namespaces[(team + step) % namespaces.length]?.name)
    const tools = Object.fromEntries([...own, ...(team % 10 ? [] : ['shop'])].map((name) => [`${name}.*`, '^1.0.0']))
    return [`team${team}`, { token: `team${team}`, tools, deny: ['*.delete_*'] }]
  })
  return {
    sources: Object.fromEntries(sources),
    consumers: {
      agent: { token: 'agent', tools: { '*': '^1.0.0' }, expose: 'search', asserts: ['subject'] },
      lister: { token: 'lister', tools: { '*': 'latest-stable' } },
      ...Object.fromEntries(teams),
    },
    policies: [{ tools: ['*.cancel_*'], require: 'has(caller.subject)', message: 'Only for a known user.' }],
    recording: [{ tools: orders.map(({ id }) => id), sample: 1 }],
  }
}

/** Version 1.`minor`.0, which has one more optional value than the minor before it, and a route of its own. */
export function manifestOf({ id, effect, definition }: MadeUpTool, minor = 0): Manifest {
  const { description, inputSchema } = definition
  const view = { type: 'string', enum: Array.from({ length: minor + 1 }, (_, index) => `v${index}`) }
  return {
    id,
    version: `1.${minor}.0`,
    description,
    effect,
    inputSchema: { ...inputSchema, properties: { ...(inputSchema.properties as object), view } },
    http: { source: id.split('.', 1).join(), method: 'POST', path: `/${minor}/${definition.name}` },
  }
}
