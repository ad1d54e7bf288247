import * as z from 'zod'
import type { JsonObject } from '../../base/json.ts'
import { problemsError, type LocatedProblem, type Path } from '../../base/problems.ts'
import type { Offer } from '../../call/view/offer.ts'
import { parseToolId } from '../../registry/names.ts'

export const caseSpec = z.strictObject({
  id: z.unknown().optional(),
  query: z.string().trim().min(1, 'Write the request as a user would.'),
  tools: z.array(z.string(), 'List the tools that the request needs, or [] for none.'),
  arguments: z.record(z.string(), z.unknown()).optional(),
})

export interface WrittenCase extends z.infer<typeof caseSpec> {
  readonly locate: (path: Path) => string
}

export interface Case {
  readonly query: string
  /** The ids of the tools that the request needs. */
  readonly tools: readonly string[]
  /** What a call to the first of them must hold. */
  readonly arguments?: JsonObject
}

/** Gives each expected tool its id. A name that fits no tool is refused, or a typo would count as a miss. */
export function resolveCases(written: readonly WrittenCase[], offers: readonly Offer[]): Case[] {
  const ids = new Set(offers.map(({ id }) => id))
  const idsByName = new Map<string, string[]>()
  for (const { id, name: wireName } of offers) {
    for (const name of new Set([wireName, parseToolId(id).name]))
      idsByName.set(name, [...(idsByName.get(name) ?? []), id])
  }
  const problems: LocatedProblem[] = []
  const cases = written.map(({ query, tools, arguments: args, locate }) => {
    const resolved = tools.flatMap((name, index) => {
      const fitting = ids.has(name) ? [name] : (idsByName.get(name) ?? [])
      const message =
        fitting.length > 1
          ? `"${name}" could be ${fitting.join(' or ')}. Write the id.`
          : `"${name}" is no tool that this consumer can use now.`
      if (fitting.length !== 1) problems.push({ where: locate(['tools', index]), message })
      return fitting
    })
    return { query, tools: [...new Set(resolved)], arguments: args }
  })
  if (problems.length > 0) throw problemsError('invalid_cases', problems)
  return cases
}
