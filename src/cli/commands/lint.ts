import { count } from '../../base/count.ts'
import { didYouMean } from '../../base/problems.ts'
import { currentTools } from '../../check/comparison.ts'
import { versionsById } from '../../check/diff.ts'
import { LINT_RULES, lintTools } from '../../check/lint.ts'
import { CONFIG_FILE } from '../../config/file-names.ts'
import type { Outcome } from '../action.ts'
import { badUsage } from '../bad-usage.ts'
import { addToJobSummary, annotation, findingLine, findingMarkdown } from '../reports/findings.ts'
import { markdownComment } from '../reports/markdown.ts'

interface LintOptions {
  readonly config?: string
  readonly skip?: readonly string[]
  readonly format: 'text' | 'markdown' | 'github' | 'json'
}

export async function lint(
  paths: string[],
  { config = CONFIG_FILE, skip = [], format }: LintOptions,
): Promise<Outcome> {
  const unknown = skip.find((rule) => !LINT_RULES.includes(rule))
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, LINT_RULES) || ` The rules are ${LINT_RULES.join(', ')}.`
    throw badUsage(`No rule is named "${unknown}".${hint}`)
  }
  const { manifests, snapshots } = await currentTools({ paths, config })
  // A published version never changes, so only the highest can be mended.
  const highest = [manifests, ...snapshots.map(({ tools }) => tools)].flatMap((group) =>
    [...versionsById(group).values()].flatMap((versions) => versions.slice(-1)),
  )
  const findings = lintTools(highest).filter(({ rule }) => !skip.includes(rule))

  const summary = `${count(findings.length, 'finding')} in ${count(highest.length, 'tool')}.`
  const line = format === 'github' ? annotation : findingLine
  const markdown = markdownComment([`**${summary}**`, '', ...findings.map(findingMarkdown)])
  if (format === 'github') addToJobSummary(markdown)
  const text = format === 'markdown' ? markdown : [...findings.map((each) => line(each, 'warning')), summary].join('\n')
  return { data: { ok: findings.length === 0, tools: highest.length, findings }, text, failed: findings.length > 0 }
}
