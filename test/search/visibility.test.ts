import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { find, reachOf, indexOf, SHOP, tool } from './catalog.ts'

const isPublic = ({ id }) => !id.startsWith('secret.')

test.each([
  ['its exact name', 'secret.wipe_disk'],
  ['its words', 'wipe'],
  ['a typo of its words', 'shreder'],
  ['a typo that it has as a word', 'invoces'],
  ['a typo beside a word that only it has', 'shredder emaul'],
  ['its category', ''],
])('a hidden tool leaves no trace for %s', async (_, query) => {
  const hidden = tool('secret.wipe_disk', 'A shredder for invoces.', { categories: ['Billing'] })
  const request = { visible: isPublic, category: query ? undefined : 'Billing' }
  expect(await find(indexOf([hidden, ...SHOP]), query, request)).toEqual(await find(indexOf(SHOP), query, request))
})

const many = Array.from({ length: 3000 }, (_, n) => tool(`secret.report${n}`, 'Report on a report.'))
const last = tool('open.summary', 'A long text that mentions a report only in passing, among other matters.')
const crowded = indexOf([...many, last])

test('visibility is applied before the list is cut, and asked once for each tool', async () => {
  const visible = vi.fn(isPublic)
  expect(await find(crowded, 'report', { visible })).toEqual(['open.summary'])
  expect(visible).toHaveBeenCalledTimes(many.length + 1)
})

test('a caller who sees everything is asked about a shortlist only', async () => {
  const visible = vi.fn(() => true)
  expect(await find(crowded, 'report', { visible })).toHaveLength(5)
  expect(visible.mock.calls.length).toBeLessThan(30)
})

test('a reach is asked about each tool once for all searches, and does not replace visibility', async () => {
  const tools = [...many, last]
  const index = indexOf(tools)
  const reach = reachOf(
    tools,
    vi.fn(({ id }) => id.startsWith('open.') || id === many[7].id),
  )
  const visible = vi.fn(isPublic)
  expect(await find(index, 'report', { visible, reach })).toEqual(['open.summary'])
  expect(visible).toHaveBeenCalledTimes(2)

  index.set(tool('open.report'))
  expect(await find(index, 'reports', { visible, reach })).toEqual(['open.report', 'open.summary'])
  expect(reach.covers).toHaveBeenCalledTimes(tools.length + 1)
})

test('a common word still finds the one visible tool among thousands that match better', async () => {
  const words = Array.from('bcdfghjklmnpqrstvwxz', (letter) => `zo${letter}ak`).join(' ')
  const index = indexOf([...many.map(({ id }, n) => tool(id, n < 2500 ? words : '')), last])
  expect(await find(index, `${words} report`, { visible: isPublic })).toEqual(['open.summary'])
})

const word = fc.constantFrom(
  ...'get list order orders ordre invoice invoce email mail ship shipment 天气 on'.split(' '),
)
const text = fc.array(word, { maxLength: 4 }).map((words) => words.join(' '))

test('what fits never depends on hidden tools', async () => {
  const texts = fc.array(text, { maxLength: 12 })
  const property = fc.asyncProperty(texts, texts, text, async (open, secret, query) => {
    const shown = open.map((description, n) => tool(`open.t${n}`, description))
    const hidden = secret.map((description, n) => tool(`secret.${description || n}`, description))
    const fitting = async (tools) => (await find(indexOf(tools), query, { visible: isPublic, limit: 50 })).sort()
    expect(await fitting([...hidden, ...shown])).toEqual(await fitting(shown))
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

test('tools outside the reach change nothing, not even the order', async () => {
  const tools = fc.array(fc.tuple(fc.constantFrom('open', 'secret'), text), { maxLength: 60, size: 'max' })
  const property = fc.asyncProperty(tools, text, async (made, query) => {
    const all = made.map(([namespace, description], n) => tool(`${namespace}.t${n}`, description))
    const reach = reachOf(all, isPublic)
    expect(await find(indexOf(all), query, { reach })).toEqual(await find(indexOf(all.filter(isPublic)), query))
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

test('after any changes, an index answers like one built afresh', async () => {
  const change = fc.tuple(fc.nat(11), text, fc.nat(1), fc.nat(3))
  const reach = reachOf([tool('a.t0')], ({ id }) => id !== 'a.t5')
  const property = fc.asyncProperty(fc.array(change, { maxLength: 60, size: 'max' }), text, async (changes, query) => {
    const requests = [[query], [query, { reach }], ['a.t3'], ['', { category: 'c1' }], ['', { category: 'C1', reach }]]
    const answersOf = (index) => Promise.all(requests.map(([asked, request]) => find(index, asked, request)))
    const index = indexOf([])
    const current = new Map()
    for (const [n, description, category, pause] of changes) {
      const document = tool(`a.t${n}`, description, { categories: [`c${category}`] })
      index.set(document)
      current.set(n, document)
      if (pause === 0) await answersOf(index)
    }
    expect(await answersOf(index)).toEqual(await answersOf(indexOf([...current.values()])))
  })
  await fc.assert(property, { seed: 1, numRuns: 50 })
})

test('indexing yields to the event loop, and takes in what changes meanwhile', async () => {
  const index = indexOf(Array.from({ length: 10_000 }, (_, n) => tool(`a.t${n}`, `Ledger number ${n}.`)))
  const searching = find(index, 'harvest')
  setImmediate(() => index.set(tool('a.late', 'Harvest.')))
  expect(await searching).toEqual(['a.late'])
})

test('tools that arrive while a search waits for its dictionary are indexed in slices too', async () => {
  const index = indexOf([], {
    async dictionary() {
      await Promise.resolve()
      for (let n = 0; n < 10_000; n++) index.set(tool(`a.t${n}`, `Ledger number ${n}.`))
      setImmediate(() => index.set(tool('a.late', 'Weather.')))
      return '天氣 天气 [tian1 qi4] /weather/'
    },
  })
  expect(await find(index, '天气')).toEqual(['a.late'])
})
