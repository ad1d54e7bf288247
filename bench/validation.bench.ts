// Run-time validation beside the npm validators: CPU for a small valid call, and the cost of many schemas.
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { Ajv2020 } from 'ajv/dist/2020.js'
import type { JsonObject } from '../src/base/json.ts'
import { install } from './gateway/packages.mjs'
import { built } from './support/built.ts'
import { printTable } from './support/report.ts'

type IsValid = (value: unknown) => boolean

const SCHEMAS = 3000
const CALLS = 300_000

function load(name: string): unknown {
  return createRequire(join(install(name), 'package.json'))(name)
}

const { createValidator } = await built<typeof import('../src/schema/validate.ts')>('src/schema/validate.ts')
const { Validator } = load('@cfworker/json-schema') as {
  Validator: new (schema: JsonObject, draft: string) => { validate(value: unknown): { valid: boolean } }
}
const schemasafe = load('@exodus/schemasafe') as { validator(schema: JsonObject, options: JsonObject): IsValid }
const ajv = new Ajv2020({ strict: false, validateSchema: false })

const ENGINES: Record<string, (schema: JsonObject) => IsValid> = {
  toolcrib(schema) {
    const validate = createValidator(schema)
    return (value) => validate(value).length === 0
  },
  ajv: (schema) => ajv.compile(schema),
  '@exodus/schemasafe': (schema) => schemasafe.validator(schema, { mode: 'lax' }),
  '@cfworker/json-schema'(schema) {
    const validator = new Validator(schema, '2020-12')
    return (value) => validator.validate(value).valid
  },
}

function schemaNumbered(number: number): JsonObject {
  return {
    type: 'object',
    properties: {
      order: { type: 'string', pattern: '^[A-Z]{2}-\\d+$' },
      limit: { type: 'integer', minimum: 1, maximum: 100 + number },
      state: { enum: ['open', 'closed'] },
      tags: { type: 'array', items: { type: 'string' } },
      [`note${number}`]: { anyOf: [{ type: 'string' }, { type: 'null' }] },
    },
    required: ['order'],
    additionalProperties: false,
  }
}

const call = { order: 'AB-1234', limit: 20, state: 'open', tags: ['a', 'b'] }

function cpuMicroseconds(work: () => void): number {
  const start = process.cpuUsage()
  work()
  const { user, system } = process.cpuUsage(start)
  return user + system
}

function heapBytes(): number {
  globalThis.gc?.()
  return process.memoryUsage().heapUsed
}

function measure(name: string, create: (schema: JsonObject) => IsValid) {
  const schemas = Array.from({ length: SCHEMAS }, (_, number) => schemaNumbered(number))
  const before = heapBytes()
  let validators: IsValid[] = []
  const first = cpuMicroseconds(() => {
    validators = schemas.map(create)
    if (!validators.every((isValid) => isValid(call))) throw new Error(`${name} refused a valid call.`)
  })
  const bytes = heapBytes() - before
  const isValid = validators[0]!
  if (isValid({ ...call, limit: 0 })) throw new Error(`${name} accepted an invalid call.`)
  const rounds = [1, 2, 3].map(() =>
    cpuMicroseconds(() => {
      for (let count = 0; count < CALLS; count++) isValid(call)
    }),
  )
  return {
    validator: name,
    'µs per warm call': (Math.min(...rounds) / CALLS).toFixed(2),
    'µs to create and use once': (first / SCHEMAS).toFixed(0),
    'KB per used schema': (bytes / SCHEMAS / 1000).toFixed(1),
  }
}

printTable(Object.entries(ENGINES).map(([name, create]) => measure(name, create)))
