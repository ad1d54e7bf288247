import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { checkSchema } from '../../src/schema/check-schema.ts'
import { createValidator } from '../../src/schema/validate.ts'
import { sharedData } from '../support/needs.ts'

test.for([
  { draft: 'draft2020-12', $schema: 'https://json-schema.org/draft/2020-12/schema', local: 1250 },
  { draft: 'draft7', $schema: 'http://json-schema.org/draft-07/schema#', local: 904 },
])('passes the JSON Schema Test Suite for $draft', ({ draft, $schema, local }, context) => {
  const folder = sharedData(context, `json-schema-test-suite/tests/${draft}`)
  const wrong = []
  let passed = 0
  for (const file of readdirSync(folder)) {
    for (const group of JSON.parse(readFileSync(`${folder}/${file}`, 'utf8'))) {
      const schema = typeof group.schema === 'boolean' ? group.schema : { $schema, ...group.schema }
      const problems = checkSchema(schema)
      if (problems.length > 0) {
        const remote = problems.every(({ message }) => /another document|must name JSON Schema/.test(message))
        if (!remote || !JSON.stringify(schema).includes('localhost:1234')) wrong.push([group.description, problems])
        continue
      }
      const validate = createValidator(schema)
      for (const { description, data, valid } of group.tests) {
        const violations = validate(data)
        const explained = violations.every((found) => !found.undecided && found.message !== 'does not fit the schema')
        if (explained && valid === (violations.length === 0)) passed++
        else wrong.push([file, group.description, description, violations])
      }
    }
  }
  expect(wrong).toEqual([])
  expect(passed).toBe(local)
})
