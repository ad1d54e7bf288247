// Each job is solved three ways: call by call, in one script, and in one script of Python for FastMCP.
import type { Model } from './model.ts'

export interface Job {
  readonly name: string
  /** It says what the data looks like, so that no model needs a first look at it. */
  readonly request: string
  readonly tools: readonly string[]
  readonly expected: unknown
  byCalls(model: Model): Promise<unknown>
  readonly script: string
  readonly python: string
}

interface Order {
  id: string
  state: string
  total: number
  customer: string
}

const [READ, LIST, WRITE] = ['files__read_text_file', 'files__list_directory', 'files__write_file']
const namesIn = (listing: string): string[] => listing.split('\n').map((line) => line.slice('[FILE] '.length))

const read = (path: string) => `(await tools.${READ}({ path: ${path} })).content`
const list = (path: string) =>
  `(await tools.${LIST}({ path: '${path}' })).content.split('\\n').map(line => line.slice(7))`
const pyRead = (path: string) => `(await call_tool('${READ}', {'path': ${path}}))['content']`
const pyList = (path: string) =>
  `[line[7:] for line in (await call_tool('${LIST}', {'path': '${path}'}))['content'].split('\\n')]`

export const JOBS: readonly Job[] = [
  {
    name: 'Sum the lost orders',
    request:
      'Search for the file orders.json and read it. What is the sum of "total" over the orders whose "state" is "lost"?',
    tools: ['files__search_files', READ],
    expected: 1295,
    async byCalls(model) {
      const path = await model.call('files__search_files', { path: '.', pattern: '**/orders.json' })
      const lost = await model.where<Order>(await model.call(READ, { path }), '', 'state', 'lost')
      return lost.reduce((sum, { total }) => sum + total, 0)
    },
    script: `const { content: path } = await tools.files__search_files({ path: '.', pattern: '**/orders.json' })
return JSON.parse(${read('path')}).filter(o => o.state === 'lost').reduce((sum, o) => sum + o.total, 0)`,
    python: `path = (await call_tool('files__search_files', {'path': '.', 'pattern': '**/orders.json'}))['content']
return sum([o['total'] for o in json.loads(${pyRead('path')}) if o['state'] == 'lost'])`,
  },
  {
    name: 'Join an order to its customer',
    request:
      'Read exports/2026/orders.json and the file customers.csv (id,name,email,region). What is the email of the "customer" of the order with the "id" order-1234?',
    tools: [READ],
    expected: 'customer638@example.com',
    async byCalls(model) {
      const [orders, customers] = await model.calls([
        [READ, { path: 'exports/2026/orders.json' }],
        [READ, { path: 'customers.csv' }],
      ])
      const [order] = await model.where<Order>(orders!, '', 'id', 'order-1234')
      return (await model.grep([customers!], `${order!.customer},`))[0]![0]!.split(',')[2]
    },
    script: `const order = JSON.parse(${read("'exports/2026/orders.json'")}).find(o => o.id === 'order-1234')
return ${read("'customers.csv'")}.split('\\n').find(line => line.startsWith(order.customer + ',')).split(',')[2]`,
    python: `order = [o for o in json.loads(${pyRead("'exports/2026/orders.json'")}) if o['id'] == 'order-1234'][0]
return [l for l in ${pyRead("'customers.csv'")}.split('\\n') if l.startswith(order['customer'] + ',')][0].split(',')[2]`,
  },
  {
    name: "Save the latest log's errors",
    request:
      'List the directory logs, read its last file, and write its ERROR lines to out/errors.txt. How many are there?',
    tools: [LIST, READ, WRITE],
    expected: 3,
    async byCalls(model) {
      const name = namesIn(await model.call(LIST, { path: 'logs' })).at(-1)!
      const [errors] = await model.grep([await model.call(READ, { path: `logs/${name}` })], 'ERROR')
      await model.call(WRITE, { path: 'out/errors.txt', content: errors!.join('\n') })
      return errors!.length
    },
    script: `const name = ${list('logs')}.at(-1)
const errors = ${read("'logs/' + name")}.split('\\n').filter(line => line.includes('ERROR'))
await tools.${WRITE}({ path: 'out/errors.txt', content: errors.join('\\n') })
return errors.length`,
    python: `name = ${pyList('logs')}[-1]
errors = [l for l in ${pyRead("'logs/' + name")}.split('\\n') if 'ERROR' in l]
await call_tool('${WRITE}', {'path': 'out/errors.txt', 'content': '\\n'.join(errors)})
return len(errors)`,
  },
  {
    name: 'Count errors in three logs',
    request: 'List the directory logs and read each file. How many ERROR lines has each?',
    tools: [LIST, READ],
    expected: [1, 2, 3],
    async byCalls(model) {
      const names = namesIn(await model.call(LIST, { path: 'logs' }))
      const logs = await model.calls(names.map((name) => [READ, { path: `logs/${name}` }]))
      return (await model.grep(logs, 'ERROR')).map(({ length }) => length)
    },
    script: `return Promise.all(${list('logs')}.map(async name => ${read("'logs/' + name")}.split('ERROR').length - 1))`,
    python: `logs = await asyncio.gather(*[call_tool('${READ}', {'path': 'logs/' + name}) for name in ${pyList('logs')}])
return [log['content'].count('ERROR') for log in logs]`,
  },
  {
    name: 'Find a constant in minified code',
    request: 'Read the file app.min.js, and write the value of its API_VERSION to out/version.txt. What is it?',
    tools: [READ, WRITE],
    expected: '2026-02-11',
    async byCalls(model) {
      const [lines] = await model.grep([await model.call(READ, { path: 'app.min.js' })], 'API_VERSION')
      const content = /API_VERSION="(.+?)"/.exec(lines![0]!)![1]
      await model.call(WRITE, { path: 'out/version.txt', content })
      return content
    },
    script: `const content = /API_VERSION="(.+?)"/.exec(${read("'app.min.js'")})[1]
await tools.${WRITE}({ path: 'out/version.txt', content })
return content`,
    python: `content = ${pyRead("'app.min.js'")}.split('API_VERSION="')[1].split('"')[0]
await call_tool('${WRITE}', {'path': 'out/version.txt', 'content': content})
return content`,
  },
  {
    name: 'Mark the mentors in a graph',
    request:
      'Read the knowledge graph. Add the observation "Is a mentor" to everyone who "mentors" someone. Who are they?',
    tools: ['memory__read_graph', 'memory__add_observations'],
    expected: ['p50', 'p250', 'p450'],
    async byCalls(model) {
      const graph = await model.call('memory__read_graph', {})
      const relations = await model.where<{ from: string; relationType: string }>(
        graph,
        'relations',
        'relationType',
        'mentors',
      )
      const observations = relations.map(({ from }) => ({ entityName: from, contents: ['Is a mentor'] }))
      await model.call('memory__add_observations', { observations })
      return relations.map(({ from }) => from)
    },
    script: `const names = (await tools.memory__read_graph({})).relations.filter(r => r.relationType === 'mentors').map(r => r.from)
await tools.memory__add_observations({ observations: names.map(entityName => ({ entityName, contents: ['Is a mentor'] })) })
return names`,
    python: `names = [r['from'] for r in (await call_tool('memory__read_graph', {}))['relations'] if r['relationType'] == 'mentors']
await call_tool('memory__add_observations', {'observations': [{'entityName': n, 'contents': ['Is a mentor']} for n in names]})
return names`,
  },
  {
    name: 'Copy 3 of 30 configs, changed',
    request:
      'List the directory services and read each JSON file. For each with "debug" true, write a copy with it false to out/. Give each "name".',
    tools: [LIST, READ, WRITE],
    expected: ['s13', 's23', 's3'],
    async byCalls(model) {
      const names = namesIn(await model.call(LIST, { path: 'services' }))
      const texts = await model.calls(names.map((name) => [READ, { path: `services/${name}` }]))
      const found = texts
        .map((text) => JSON.parse(text) as { name: string; debug: boolean })
        .filter(({ debug }) => debug)
      await model.calls(
        found.map((each) => [
          WRITE,
          { path: `out/${each.name}.json`, content: JSON.stringify({ ...each, debug: false }) },
        ]),
      )
      return found.map(({ name }) => name)
    },
    script: `const all = await Promise.all(${list('services')}.map(async name => JSON.parse(${read("'services/' + name")})))
const found = all.filter(s => s.debug)
await Promise.all(found.map(s => tools.${WRITE}({ path: 'out/' + s.name + '.json', content: JSON.stringify({ ...s, debug: false }) })))
return found.map(s => s.name)`,
    python: `texts = await asyncio.gather(*[call_tool('${READ}', {'path': 'services/' + name}) for name in ${pyList('services')}])
found = [s for s in [json.loads(text['content']) for text in texts] if s['debug']]
await asyncio.gather(*[call_tool('${WRITE}', {'path': 'out/' + s['name'] + '.json', 'content': json.dumps({**s, 'debug': False})}) for s in found])
return [s['name'] for s in found]`,
  },
  {
    name: 'Follow five config files',
    request: 'Read the file config/c0.json, and follow "extends" until a file sets "target". What is it?',
    tools: [READ],
    expected: 'es2022',
    async byCalls(model) {
      let config: { extends?: string; target?: string } = { extends: 'c0.json' }
      while (!config.target)
        config = JSON.parse(await model.call(READ, { path: `config/${config.extends}` })) as typeof config
      return config.target
    },
    script: `let config = { extends: 'c0.json' }
while (!config.target) config = JSON.parse(${read("'config/' + config.extends")})
return config.target`,
    python: `config = {'extends': 'c0.json'}
while 'target' not in config:
    config = json.loads(${pyRead("'config/' + config['extends']")})
return config['target']`,
  },
  {
    name: 'Follow a line of managers',
    request:
      'Open the node p599 in the knowledge graph. Its first observation is "Manager: NAME". Who is above it, up to the top?',
    tools: ['memory__open_nodes'],
    expected: ['p149', 'p37', 'p9', 'p2', 'p0'],
    async byCalls(model) {
      const line = ['p599']
      for (;;) {
        const manager = /Manager: (\w+)/.exec(await model.call('memory__open_nodes', { names: [line.at(-1)] }))?.[1]
        if (!manager) return line.slice(1)
        line.push(manager)
      }
    },
    script: `const line = ['p599']
for (;;) {
  const manager = (await tools.memory__open_nodes({ names: [line.at(-1)] })).entities[0].observations[0].split('Manager: ')[1]
  if (!manager) return line.slice(1)
  line.push(manager)
}`,
    python: `line = ['p599']
while True:
    first = (await call_tool('memory__open_nodes', {'names': [line[-1]]}))['entities'][0]['observations'][0]
    if not first.startswith('Manager: '):
        return line[1:]
    line.append(first[9:])`,
  },
  {
    name: 'Move 40 contacts into a graph',
    request:
      'Read the file contacts.csv (name,email), and create an entity of the type supplier for each. How many are there?',
    tools: [READ, 'memory__create_entities'],
    expected: 40,
    async byCalls(model) {
      const rows = (await model.call(READ, { path: 'contacts.csv' })).split('\n').map((line) => line.split(','))
      const entities = rows.map(([name, email]) => ({ name, entityType: 'supplier', observations: [email] }))
      await model.call('memory__create_entities', { entities })
      return rows.length
    },
    script: `const rows = ${read("'contacts.csv'")}.split('\\n').map(line => line.split(','))
await tools.memory__create_entities({ entities: rows.map(([name, email]) => ({ name, entityType: 'supplier', observations: [email] })) })
return rows.length`,
    python: `rows = [line.split(',') for line in ${pyRead("'contacts.csv'")}.split('\\n')]
await call_tool('memory__create_entities', {'entities': [{'name': r[0], 'entityType': 'supplier', 'observations': [r[1]]} for r in rows]})
return len(rows)`,
  },
  {
    name: 'Read one setting (one step)',
    request: 'Read the file settings.json. What is its "port"?',
    tools: [READ],
    expected: 8443,
    byCalls: async (model) => (JSON.parse(await model.call(READ, { path: 'settings.json' })) as { port: number }).port,
    script: `return JSON.parse(${read("'settings.json'")}).port`,
    python: `return json.loads(${pyRead("'settings.json'")})['port']`,
  },
]
