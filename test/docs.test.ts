import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { checkInput } from '../src/base/problems.ts'
import { createProgram } from '../src/cli/program.ts'
import { configSpec } from '../src/config/config.ts'
import { repositoryFileSpec } from '../src/config/repository.ts'
import { manifestSpec } from '../src/registry/specs/manifest.ts'
import { ROOT } from './support/needs.ts'

const pages = globSync(['*.md', 'docs/**/*.md', 'bench/**/*.md'], { cwd: ROOT }).map((file) => ({
  file,
  text: readFileSync(join(ROOT, file), 'utf8'),
}))

const blocks = (language: string) =>
  pages.flatMap(({ file, text }) =>
    [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => ({ file, code })),
  )

test('every link leads to a file, and to a heading in it', () => {
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replaceAll(/[^\p{L}\d -]/gu, '')
        .replaceAll(' ', '-'),
    )
  const broken = pages.flatMap(({ file, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(ROOT, dirname(file), path) : join(ROOT, file)
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : [`${file}: ${link}`]
    }),
  )
  expect(broken).toEqual([])
})

test('every config, manifest and repository file in the docs is valid', () => {
  const checked = blocks('yaml').flatMap(({ file, code }) => {
    const value = parse(code.replaceAll("'…'", 'http://127.0.0.1')) ?? {}
    const isConfig = Object.keys(value).some((key) => key in configSpec.shape)
    const spec = value.id ? manifestSpec : isConfig && value.name ? repositoryFileSpec : isConfig && configSpec
    return spec ? [{ file, ...checkInput(spec as any, value) }] : []
  })
  expect(checked.length).toBeGreaterThan(10)
  expect(checked.filter(({ ok }) => !ok)).toEqual([])
})

test('every command in the docs exists, with the options that it is given', () => {
  const program = createProgram()
  const lines = blocks('(?:sh|console)').flatMap(({ file, code }) =>
    [...code.matchAll(/(?:^|\$ |\| )toolcrib (.*?)(?: -- | #| \||$)/gm)].map(([, line]) => ({ file, line })),
  )
  const wrong = lines.filter(({ line }) => {
    const words = line.split(/\s+/)
    const command = words
      .slice(0, 2)
      .reduce((parent, word) => parent.commands.find((each) => each.name() === word) ?? parent, program)
    const isKnown = (word) => command.options.some(({ long }) => long === word)
    return command.commands.length > 0 || !words.filter((word) => word.startsWith('--')).every(isKnown)
  })
  expect(lines.length).toBeGreaterThan(20)
  expect(wrong).toEqual([])
})
