import type { Operation } from '../../src/operations/operation.ts'
import { operations } from '../../src/operations/table.ts'
import { page, prose, table } from './markdown.ts'

const INTRODUCTION = `Send \`Authorization: Bearer TOKEN\`, and JSON. A server's \`/openapi.json\` has every input and output.

- An error is an RFC 9457 problem document, with a stable \`code\`.
- A list gives \`{ items, next }\`; pass \`next\` as \`cursor\` for the following page.
- A tool call that fails is still answered with 200, and has a \`code\`.
- A consumer states its user, tags, stage and constraints in [headers](../access.md#what-a-request-may-state).

In TypeScript, \`connect({ url, token })\` from \`toolcrib/client\` gives the library's [task](../agents.md), and
\`api(route, input)\` for any route below, typed. \`crib.api\` is the same in process.
[examples/python](../../examples/python/turn.py) runs a turn with nothing but Python's standard library.

Beside these routes there are \`/mcp\`, \`/healthz\`, \`/readyz\` (200 once each source's first sync has ended or timed out),
\`/metrics\` (an operator's token) and the console at \`/\`.`

export function apiPage(): string {
  const rows = Object.entries<Operation>(operations).map(([route, { role, forConsumers, summary, input }]) => [
    `\`${route}\``,
    forConsumers ? `consumer, ${role}` : role,
    `${prose(summary)}.`,
    Object.keys(input.shape)
      .filter((key) => !route.includes(`{${key}}`))
      .map((key) => `\`${key}\``)
      .join(', '),
  ])
  return page('HTTP API', INTRODUCTION, table(['Route', 'Least role', 'Does', 'Takes'], rows))
}
