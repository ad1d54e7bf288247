import * as z from 'zod'
import { groupBy } from '../../base/group-by.ts'
import type { Lesson } from '../../search/learning/lesson.ts'
import type { LessonFilter } from '../../store/lessons.ts'
import type { Core } from '../core.ts'
import { operation } from '../operation.ts'
import { pageInput } from '../paging.ts'

const filterInput = z.strictObject({
  consumer: z.string().optional(),
  subject: z.string().optional().describe("Only this user's requests."),
  tool: z.string().min(1).optional().describe("A tool's id."),
  query: z.string().optional().describe('A request, exactly as it is listed.'),
})

const lessonShape = z.object({
  consumer: z.string().optional(),
  subject: z.string().optional(),
  query: z.string(),
  tool: z.string(),
  time: z.iso.datetime(),
})

const missShape = z.object({
  consumer: z.string().optional(),
  query: z.string(),
  users: z.int().describe('How many different users made this request.'),
  time: z.iso.datetime().describe('When it was last made.'),
})

function listShape<Item extends z.ZodType>(item: Item) {
  return z.object({
    items: z.array(item),
    total: z.int(),
    learning: z.boolean().describe('Whether search.learn is on.'),
  })
}

/** These show what users typed, so a viewer may use none of them. */
export const learningOperations = {
  'GET /v1/search/learned': operation({
    name: 'listLearned',
    summary: 'The requests that search has learned from, each with the tool that served it, the newest first',
    role: 'admin',
    input: filterInput.extend({ limit: pageInput.limit }),
    output: listShape(lessonShape),
    async handler({ limit, ...filter }, { core }) {
      const taught = (await storedLessons(core, filter)).filter(({ tool }) => tool)
      const items = taught.map(({ consumer, subject, query, tool, time }) => ({
        consumer: consumer || undefined,
        subject: subject || undefined,
        query,
        tool,
        time: new Date(time).toISOString(),
      }))
      return listOf(core, items, limit)
    },
  }),

  'GET /v1/search/misses': operation({
    name: 'listMisses',
    summary: 'The requests that found nothing or only weak matches, and led to no call, the commonest first',
    role: 'publisher',
    input: z.strictObject({ consumer: z.string().optional(), limit: pageInput.limit }),
    output: listShape(missShape),
    async handler({ limit, ...filter }, { core }) {
      const lessons = await storedLessons(core, filter)
      const requests = groupBy(lessons, ({ consumer, query }) => JSON.stringify([consumer, query.toLowerCase()]))
      const missed = [...requests.values()].filter((same) => same.every(({ tool }) => !tool))
      const items = missed.map((same) => {
        const { consumer, query, time } = same[0]!
        return { consumer: consumer || undefined, query, users: same.length, time: new Date(time).toISOString() }
      })
      return listOf(
        core,
        items.sort((a, b) => b.users - a.users),
        limit,
      )
    },
  }),

  'DELETE /v1/search/learned': operation({
    name: 'forgetLearned',
    summary: 'Delete what search has learned, and the requests that found nothing',
    role: 'admin',
    input: filterInput
      .extend({
        all: z.union([z.boolean(), z.stringbool()]).optional().describe('Needed where nothing else is given.'),
      })
      .refine(
        ({ all, ...filter }) => all || Object.values(filter).some((value) => value !== undefined),
        'Give a consumer, subject, tool or query to forget, or ask for all.',
      ),
    output: z.object({ forgotten: z.int() }),
    async handler({ all: _, ...filter }, { core }) {
      const { learner } = core.gateway.search
      await learner?.settled()
      const forgotten = await core.store.lessons.forget(filter)
      learner?.reload()
      return { forgotten }
    },
  }),
}

async function storedLessons(core: Core, filter: LessonFilter): Promise<Lesson[]> {
  await core.gateway.search.learner?.settled()
  return core.store.lessons.list(filter)
}

function listOf<Item>(core: Core, items: readonly Item[], limit: number) {
  return { items: items.slice(0, limit), total: items.length, learning: core.gateway.search.learner !== undefined }
}
