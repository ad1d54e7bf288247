import { expectTypeOf } from 'vitest'
import * as z from 'zod'
import { createCrib, type FunctionTool } from '../../src/index.ts'

const crib = await createCrib<{ db: string }>()

await crib.register({
  id: 'a.zod',
  inputSchema: z.object({ count: z.int().default(1) }),
  run: (args, { context }) => [
    expectTypeOf(args).toEqualTypeOf<{ count: number }>(),
    expectTypeOf(context.db).toBeString(),
  ],
})

await crib.register([
  {
    id: 'a.json',
    inputSchema: {
      type: 'object',
      properties: { id: { type: 'string' }, tags: { type: 'array', items: { enum: ['new', 'old'] } } },
      required: ['id'],
    },
    run: ({ id, tags }) => [
      expectTypeOf(id).toBeString(),
      expectTypeOf(tags).toEqualTypeOf<('new' | 'old')[] | undefined>(),
    ],
  },
  { id: 'a.other', inputSchema: z.object({ on: z.boolean() }), run: ({ on }) => expectTypeOf(on).toBeBoolean() },
])

const total = { id: 'a.total', inputSchema: z.object({}), outputSchema: z.object({ cents: z.int() }) }
await crib.register({ ...total, run: async () => ({ cents: 1 }) })
await crib.register({ ...total, run: () => ({ content: [{ type: 'text', text: 'No.' }], isError: true }) })
// @ts-expect-error The schema says that it is a number.
await crib.register({ ...total, run: async () => ({ cents: '1' }) })
await crib.register([
  { id: 'a.free', inputSchema: z.object({ n: z.int() }), run: ({ n }) => n.toFixed() },
  {
    id: 'a.named',
    inputSchema: z.object({ n: z.int() }),
    outputSchema: z.object({ n: z.int() }),
    run: ({ n }) => ({ n }),
  },
  {
    id: 'a.kind',
    inputSchema: {},
    outputSchema: z.object({ kind: z.enum(['a', 'b']) }),
    run: async () => ({ kind: 'a' }),
  },
])
await crib.register([
  {
    id: 'a.named',
    inputSchema: z.object({ n: z.int() }),
    outputSchema: z.object({ n: z.string() }),
    // @ts-expect-error So it does for each of several tools.
    run: ({ n }) => ({ n }),
  },
])
declare const many: FunctionTool[]
await crib.register(many)
await crib.register(many.map((tool) => ({ ...tool, version: '1.0.0' })))
await crib.register({
  id: 'a.kind',
  inputSchema: {},
  outputSchema: z.object({ kind: z.enum(['a', 'b']) }),
  run: async () => ({ kind: 'a' }),
})
await crib.register({
  id: 'a.kind',
  inputSchema: z.object({ n: z.int() }),
  outputSchema: z.object({ kind: z.enum(['a', 'b']) }),
  run: async ({ n }) => ({ kind: n ? 'a' : 'b' }),
})
await crib.register([
  {
    id: 'a.kind',
    inputSchema: z.object({ n: z.int() }),
    outputSchema: z.object({ kind: z.enum(['a', 'b']) }),
    run: async ({ n }) => ({ kind: n ? 'a' : 'b' }),
  },
])
const kinds = { ...total, outputSchema: z.object({ kind: z.enum(['a', 'b']) }) }
// @ts-expect-error It is none of the enum's values.
await crib.register({ ...kinds, run: () => ({ kind: 'c' }) })
