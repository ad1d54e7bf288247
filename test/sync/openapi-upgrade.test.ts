import { expect, test } from 'vitest'
import { convertDocument } from '../../src/sources/openapi/convert.ts'
import { OpenApiDocument } from '../../src/sources/openapi/document.ts'
import { load, openCrib } from '../support/crib.ts'
import { startService } from '../support/http-service.ts'
import { scratchFolder } from '../support/scratch.ts'

const content = Object.fromEntries(
  ['json-patch', 'merge-patch'].map((kind) => [`application/${kind}+json`, { schema: { type: 'object' } }]),
)
const documentOf = (offered: object) => ({
  openapi: '3.0.3',
  paths: { '/a': { patch: { operationId: 'patch', requestBody: { required: true, content: offered } } } },
})

test("a tool keeps the definition that toolcrib 0.1 gave it, until its source's version is raised", async () => {
  // With one media type, a document still gives the definition that 0.1 made of both.
  const older = documentOf({ 'application/merge-patch+json': { schema: { type: 'object' } } })
  const [[plain], [patch]] = await Promise.all(
    [older, documentOf(content)].map(async (root) => (await convertDocument(new OpenApiDocument(root))).tools),
  )
  expect(patch.former?.definition).toEqual(plain.definition)

  const folder = scratchFolder({ older: JSON.stringify(older), newer: JSON.stringify(documentOf(content)) })
  const { url, requests } = await startService()
  const startOn = async (file: string, version?: string) => {
    const crib = await openCrib({
      store: `${folder}/db`,
      sources: { api: { openapi: { spec: `${folder}/${file}`, url }, version } },
    })
    const call = await load(crib.task(), 'api.*')
    const answers = [await call({ body: {} }), await call({ body: [] })].map(({ code, version }) => code ?? version)
    await crib.close()
    return answers
  }
  await startOn('older')
  expect(await startOn('newer')).toEqual(['1.0.0', 'invalid_arguments'])
  expect(requests.at(-1).headers['content-type']).toBe('application/merge-patch+json')
  expect(await startOn('newer', '1.1.0')).toEqual(['1.1.0', '1.1.0'])
})
