// Runs every fenced example of every page, in order, as a reader would. See CONTRIBUTING.md.
import { expect, test } from 'vitest'
import { examplesOf, pages } from './markdown.ts'
import { createProject } from './project.ts'
import { agentDeveloper } from './settings/agent-developer.ts'
import { bridges } from './settings/bridges.ts'
import { clientUser } from './settings/client-user.ts'
import { frontPages } from './settings/front-pages.ts'
import { operator } from './settings/operator.ts'
import { toolAuthor } from './settings/tool-author.ts'
import { walk } from './walk.ts'

const SETTINGS = { ...frontPages, ...agentDeveloper, ...clientUser, ...toolAuthor, ...bridges, ...operator }

const NOT_RUN = {
  'docs/python.md': 'python/tests/test_guide.py runs them.',
  'README.zh-CN.md': 'pages.test.ts holds its examples equal to those of README.md.',
  'bench/gateway/README.md': 'Its commands install peers from npm, and need a quiet machine.',
}

const withExamples = pages.filter((page) => examplesOf(page).length > 0)

test.for(withExamples.filter((page) => !(page in NOT_RUN)))('%s', { timeout: 240_000 }, async (page, context) => {
  const project = createProject()
  const notes = await SETTINGS[page]?.(project, context)
  await walk(examplesOf(page), notes ?? {}, project)
})

test('each page that is named here has examples', () => {
  expect(withExamples).toEqual(expect.arrayContaining(Object.keys({ ...SETTINGS, ...NOT_RUN })))
})
