import { expectTypeOf } from 'vitest'
import * as z from 'zod'
import { createCrib } from '../../src/index.ts'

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
