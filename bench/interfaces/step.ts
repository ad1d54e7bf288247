import type { Crib } from '../../src/index.ts'
import type { ApiInput, ApiOutput, ApiRoute } from '../../src/operations/table.ts'
import type { Fixture } from './fixture.ts'

export const INTERFACES = ['library', 'MCP', 'HTTP', 'CLI', 'console'] as const

export type Interface = (typeof INTERFACES)[number]

/** One thing that a user does, through each interface that offers it. */
export interface Step<Route extends ApiRoute = ApiRoute> {
  /** Over HTTP, and through `crib.api`. */
  readonly api?: readonly [Route, ApiInput<Route>]
  /** The consumer that asks over HTTP and MCP. By default the admin does. */
  readonly as?: string
  /** In place of `crib.api`; false where the library has no such thing. */
  readonly library?: false | ((crib: Crib) => unknown)
  readonly mcp?: readonly [method: string, params: object]
  /** A path to GET that is no operation. */
  readonly path?: string
  /** The arguments, less `--json`. A text is split at its blanks. */
  readonly cli?: string | readonly string[]
  /** What the command reads, by path. */
  readonly files?: () => Readonly<Record<string, unknown>>
  readonly stdin?: string
  /** The address of a console page. It has loaded once it shows `shows`, and nothing on it is still loading. */
  readonly page?: readonly [address: string, shows: string]
  /** Part of a right answer, as compact JSON. A wrong one ends the run, since an error is often quick. */
  readonly holds: string
}

export interface Round extends Fixture {
  /** Higher in each round of a story, whatever the interface. It starts at 1. */
  readonly serial: number
  /** Times a step. Where the interface lacks it, it is taken over HTTP, since later steps may build on it. */
  readonly step: <Route extends ApiRoute>(name: string, step: Step<Route>) => Promise<ApiOutput<Route>>
  /** Runs an operation that is not timed. */
  readonly given: <Route extends ApiRoute>(route: Route, input: ApiInput<Route>) => Promise<ApiOutput<Route>>
}

/** Steps that belong together, and can be taken again and again. */
export type Story = (round: Round) => Promise<void>

export function offers(through: Interface, { api, library, mcp, path, cli, page }: Step): boolean {
  return Boolean({ library: library ?? api, MCP: mcp, HTTP: api ?? path, CLI: cli, console: page }[through])
}

export function argumentsOf({ cli = [] }: Step): readonly string[] {
  return typeof cli === 'string' ? cli.split(' ') : cli
}
