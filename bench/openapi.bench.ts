// On OpenAPI documents of your own choice:
//   npm run bench -- openapi calls DOCUMENT…   how many operations become tools, and reach a service on loopback
//   npm run bench -- openapi diff OLD NEW      the CPU time of `diff`, beside that of oasdiff if it is on the PATH
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { basename, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { isJsonObject, objectOf, type JsonObject } from '../src/base/json.ts'
import { silentLogger } from '../src/base/logger.ts'
import { isSubschema } from '../src/schema/is-subschema.ts'
import { entriesOf, listOf, mapValues, typesOf, valuesOf } from '../src/schema/keywords.ts'
import { readSchema } from '../src/schema/loose/read-schema.ts'
import { createValidator } from '../src/schema/validate.ts'
import { createCrib } from './support/library.ts'
import { percentile, printTable } from './support/report.ts'

const [mode, ...files] = process.argv.slice(2)

/** A plain value for a schema, which fits most. */
function guess(schema: JsonObject, root: JsonObject, depth = 0): unknown {
  const part = (member: unknown): unknown => (depth < 12 ? guess(objectOf(member), root, depth + 1) : {})
  const values = valuesOf(schema)
  if (values) return values.find((value) => value !== null && value !== '') ?? values[0]
  if (typeof schema.$ref === 'string') return part(objectOf(root.$defs)[schema.$ref.split('/').at(-1)!])
  const [form] = listOf(schema.anyOf ?? schema.oneOf ?? schema.allOf)
  if (form) return part(form)
  const [type = schema.properties ? 'object' : 'string'] = typesOf(schema) ?? []
  if (type === 'array') return [part(schema.items)]
  if (type !== 'object') return type === 'boolean' ? true : type === 'string' ? 'abcd' : (schema.minimum ?? 1)
  const properties = objectOf(schema.properties)
  return Object.fromEntries(listOf(schema.required).map((key) => [String(key), part(properties[String(key)])]))
}

/** Values for the required arguments. The prover finds one where a guess does not fit, as for a pattern. */
function argumentsFor(written: JsonObject): JsonObject {
  const { schema: root } = readSchema(written)
  const required = entriesOf(root.properties).filter(([key]) => listOf(root.required).includes(key))
  return mapValues(Object.fromEntries(required), (property) => {
    const schema = { ...objectOf(property), $defs: root.$defs ?? {} }
    const value = guess(schema, root)
    if (createValidator(schema)(value).length === 0) return value
    return isSubschema({ minLength: 1, ...schema }, false).witness ?? value
  })
}

async function measureCalls(): Promise<void> {
  const service = createServer((request, response) => request.resume().on('end', () => response.writeHead(204).end()))
  await once(service.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(service.address() as AddressInfo).port}`
  const rows = []
  const failures: string[] = []
  for (const file of files) {
    const crib = await createCrib({ logger: silentLogger, sources: { api: { openapi: { spec: resolve(file), url } } } })
    // A large document may outlast the wait of `createCrib`.
    const statusOf = async () => (await crib.api('GET /v1/status', {})).sources[0]!
    for (
      let status = await statusOf();
      status.tools + status.problems.length === 0 && status.state !== 'down';
      status = await statusOf()
    )
      await sleep(250)
    const task = crib.task()
    const ids: string[] = []
    for (let cursor: string | undefined, isFirst = true; isFirst || cursor; isFirst = false) {
      const page = await crib.api('GET /v1/tools', { cursor, limit: 1000 })
      ids.push(...page.items.map(({ id }) => id))
      cursor = page.next
    }
    const { problems } = await statusOf()
    failures.push(...problems.map(({ message }) => `${basename(file)}: ${message}`))
    let called = 0
    for (const id of ids) {
      const { definition } = await crib.api('GET /v1/tools/{id}/versions/{version}', { id, version: '1.0.0' })
      await task.call(id, argumentsFor(isJsonObject(definition.inputSchema) ? definition.inputSchema : {})).then(
        () => called++,
        (error: Error) => failures.push(`${basename(file)}: ${id}: ${error.message.split('\n')[0]}`),
      )
    }
    rows.push({ Document: basename(file), Operations: ids.length + problems.length, Tools: ids.length, Called: called })
    await crib.close()
  }
  service.close()
  const all = rows.reduce((sum, row) => ({
    Document: 'All',
    Operations: sum.Operations + row.Operations,
    Tools: sum.Tools + row.Tools,
    Called: sum.Called + row.Called,
  }))
  printTable([...rows, all])
  for (const failure of failures) console.log(failure.slice(0, 240))
}

/** User and system time, with that of all threads. */
function cpuSecondsOf(command: readonly string[]): number {
  const script = 'TIMEFORMAT="%U %S"; time "$@" >/dev/null 2>&1'
  const { stderr } = spawnSync('bash', ['-c', script, 'bash', ...command], { encoding: 'utf8' })
  return stderr.split(' ').reduce((sum, seconds) => sum + Number(seconds), 0)
}

function measureDiff(): void {
  const commands = [[process.execPath, join(import.meta.dirname, '../dist/cli.js'), 'diff', ...files, '--json']]
  if (!spawnSync('oasdiff', ['--version']).error) commands.push(['oasdiff', 'breaking', ...files, '--format', 'json'])
  const rounds = Array.from({ length: 3 }, () => commands.map(cpuSecondsOf))
  const medianOf = (index: number): string =>
    percentile(
      rounds.map((round) => round[index]!),
      0.5,
    ).toFixed(1)
  printTable(
    commands.map((_, index) => ({
      Command: ['toolcrib diff', 'oasdiff breaking'][index]!,
      'CPU seconds': medianOf(index),
    })),
  )
}

if (mode === 'calls' && files.length > 0) await measureCalls()
else if (mode === 'diff' && files.length === 2) measureDiff()
else console.log('Skipped: it needs OpenAPI documents. See the top of bench/openapi.bench.ts.')
