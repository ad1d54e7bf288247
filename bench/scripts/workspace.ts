// The files and the knowledge graph that the jobs work on. They are generated, and the same on every run.
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const times = <Item>(count: number, make: (n: number) => Item): Item[] =>
  Array.from({ length: count }, (_, n) => make(n))

const log = (day: number): string =>
  times(4000, (n) => {
    const time = new Date(Date.UTC(2026, 2, day) + n * 21_000).toISOString()
    return n % 1000 === 999 && n < day * 1000
      ? `${time} ERROR payment ${day}-${n} timed out`
      : `${time} INFO GET /orders/${(n * 7919) % 10_000} 200 in ${n % 90} ms`
  }).join('\n')

const FILES: Record<string, unknown> = {
  'exports/2026/orders.json': times(3000, (n) => ({
    id: `order-${n}`,
    customer: `c${(n * 7) % 2000}`,
    total: (n * 37) % 500,
    state: n % 600 === 7 ? 'lost' : 'sent',
    items: times(1 + (n % 3), (item) => ({ sku: `sku-${(n + item) % 400}`, count: 1 + item })),
  })),
  'customers.csv': times(2000, (n) => `c${n},Customer ${n},customer${n}@example.com,region-${n % 12}`).join('\n'),
  'contacts.csv': times(40, (n) => `Supplier ${n},supplier${n}@example.com`).join('\n'),
  'app.min.js': times(6000, (n) =>
    n === 4100 ? 'const API_VERSION="2026-02-11";' : `function f${n}(a){return a+${n}}`,
  ).join(''),
  'settings.json': { port: 8443, region: 'eu' },
  ...Object.fromEntries(times(3, (n) => [`logs/03-0${n + 1}.log`, log(n + 1)])),
  ...Object.fromEntries(
    times(30, (n) => [
      `services/s${n}.json`,
      {
        name: `s${n}`,
        debug: n % 10 === 3,
        replicas: 1 + (n % 4),
        env: times(8, (each) => `SETTING_${each}=${n * each}`),
      },
    ]),
  ),
  ...Object.fromEntries(
    times(5, (n) => [`config/c${n}.json`, n < 4 ? { extends: `c${n + 1}.json` } : { target: 'es2022' }]),
  ),
}

const GRAPH = [
  ...times(600, (n) => ({
    type: 'entity',
    name: `p${n}`,
    entityType: 'person',
    observations: [n === 0 ? 'Has no manager' : `Manager: p${Math.floor(n / 4)}`, `Works in office ${n % 9}`],
  })),
  ...times(600, (n) => ({
    type: 'relation',
    from: `p${n}`,
    to: `p${(n * 11 + 1) % 600}`,
    relationType: n % 200 === 50 ? 'mentors' : 'knows',
  })),
]

/** Fills a folder, and gives the commands of the two official servers that serve it. */
export function makeWorkspace(
  folder: string,
): Record<string, { command: string; args: string[]; env?: Record<string, string> }> {
  const root = join(realpathSync(folder), 'files')
  mkdirSync(join(root, 'out'), { recursive: true })
  for (const [path, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), typeof content === 'string' ? content : JSON.stringify(content))
  }
  const graph = join(folder, 'graph.jsonl')
  writeFileSync(graph, GRAPH.map((line) => JSON.stringify(line)).join('\n'))
  const script = (name: string) =>
    join(import.meta.dirname, `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)
  return {
    files: { command: process.execPath, args: [script('filesystem'), root] },
    memory: { command: process.execPath, args: [script('memory')], env: { MEMORY_FILE_PATH: graph } },
  }
}
