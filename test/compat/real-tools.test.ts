import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { compareTools } from '../../src/schema/compare-tools.ts'
import { sharedData } from '../support/needs.ts'

test('changes to the tools of real servers get their labelled verdict', (context) => {
  const lines = readFileSync(sharedData(context, 'compat/tool-pairs.jsonl'), 'utf8').trim().split('\n')
  const pairs = lines.map((line) => JSON.parse(line))
  const misjudged = pairs.filter((pair) => compareTools(pair.old, pair.new).input.verdict !== pair.expect)
  expect(pairs.length).toBeGreaterThan(0)
  expect(misjudged.map(({ id }) => id)).toEqual([])
})
