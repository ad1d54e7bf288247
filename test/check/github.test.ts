import { execFile, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { judgeApproval } from '../../src/check/approval.ts'
import { readGitHubReview } from '../../src/check/github.ts'
import { CLI } from '../support/cli.ts'
import { needs, ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { git, manifest, repository, SCHEMAS } from './repository.ts'

const HEAD = 'a'.repeat(40)
const review = (login: string, state = 'APPROVED', commit_id = HEAD) => ({ user: { login }, state, commit_id })

/** The two routes as GitHub documents them: reviews oldest first, 30 a page by default and at most 100. */
async function startGitHub(
  pull: { labels: string[]; reviews: object[] },
  event: object = { pull_request: { number: 7, head: { sha: HEAD } } },
) {
  const server = createServer(({ url = '', headers }, response) => {
    const { pathname, searchParams } = new URL(url, api)
    const send = (status: number, body: unknown) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    if (headers.authorization !== 'Bearer job-token' || !headers['user-agent'])
      return send(404, { message: 'Not Found' })
    if (pathname === '/repos/acme/tools/pulls/7') {
      return send(200, { user: { login: 'cy' }, head: { sha: HEAD }, labels: pull.labels.map((name) => ({ name })) })
    }
    if (!/^\/(?:repos\/acme\/tools|repositories\/1)\/pulls\/7\/reviews$/.test(pathname))
      return send(404, { message: 'Not Found' })
    const size = Math.min(100, Number(searchParams.get('per_page') ?? 30))
    const page = Number(searchParams.get('page') ?? 1)
    const link = (to: number, rel: string) =>
      `<${api}/repositories/1/pulls/7/reviews?per_page=${size}&page=${to}>; rel="${rel}"`
    const links = [page > 1 && link(page - 1, 'prev'), page * size < pull.reviews.length && link(page + 1, 'next')]
    response.setHeader('link', links.filter(Boolean).join(', '))
    return send(200, pull.reviews.slice((page - 1) * size, page * size))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const folder = scratchFolder({ 'event.json': JSON.stringify(event) })
  return {
    GITHUB_API_URL: api,
    GITHUB_REPOSITORY: 'acme/tools',
    GITHUB_EVENT_PATH: join(folder, 'event.json'),
    GITHUB_STEP_SUMMARY: join(folder, 'summary.md'),
    TOOLCRIB_GITHUB_TOKEN: 'job-token',
  }
}

describe('reviews', () => {
  const chatter = Array.from({ length: 230 }, () => review('dan', 'COMMENTED'))
  const labels = ['breaking-change']

  test.for([
    ['an approval on the third page', [...chatter, review('ana')], 'approved'],
    ['a comment after an approval', [review('ana'), review('ana', 'COMMENTED')], 'approved'],
    ['changes requested pages later', [review('ana'), ...chatter, review('ana', 'CHANGES_REQUESTED')], 'no-approval'],
    ['a dismissed approval', [review('ana', 'DISMISSED')], 'no-approval'],
    ['an approval of an earlier commit', [review('ana', 'APPROVED', 'b'.repeat(40))], 'stale-approval'],
    ['the author and a deleted account', [review('cy'), { ...review(''), user: null }], 'own-approval'],
  ] as const)('%s', async ([, reviews, reason]) => {
    const read = await readGitHubReview(await startGitHub({ labels, reviews: [...reviews] }))
    expect(judgeApproval(read!, ['ana', 'cy']).reason).toBe(reason)
  })

  test('a merge queue has its pull request, and a push has none', async () => {
    const queued = { merge_group: { head_ref: `refs/heads/gh-readonly-queue/main/pr-7-${HEAD}` } }
    expect(await readGitHubReview(await startGitHub({ labels, reviews: [] }, queued))).toMatchObject({
      labels,
      commit: HEAD,
    })
    expect(await readGitHubReview(await startGitHub({ labels, reviews: [] }, { before: HEAD }))).toBeUndefined()
  })

  test('a token that cannot read the pull request is an error that names the permission', async () => {
    const env = { ...(await startGitHub({ labels, reviews: [] })), TOOLCRIB_GITHUB_TOKEN: 'other' }
    await expect(readGitHubReview(env)).rejects.toThrow(/404.*pull-requests: read/)
  })
})

describe('the recipes', () => {
  const actionText = readFileSync(join(ROOT, 'action.yml'), 'utf8')
  const [workflow = '', gitlab = ''] = [
    ...readFileSync(join(ROOT, 'docs/ci.md'), 'utf8').matchAll(/```yaml\n(.*?)```/gs),
  ].map((block) => block[1])
  const breakingChange = () =>
    repository(
      { 'pkg/a.yaml': manifest('1.0.0'), 'pkg/my agents/a.ts': '\n"orders.get_order"' },
      { 'pkg/a.yaml': manifest('2.0.0', SCHEMAS.broken) },
    )
  const bash = (script: string, cwd: string, env: object) =>
    promisify(execFile)('bash', ['-eo', 'pipefail', '-c', script], {
      cwd,
      env: { PATH: process.env.PATH, ...env },
    }).then(
      ({ stdout }) => ({ code: 0, stdout }),
      ({ code, stdout }) => ({ code, stdout }),
    )

  test('the action annotates a break, and passes when run again after its approval', async () => {
    const { folder } = breakingChange()
    git(folder, 'update-ref', 'refs/remotes/origin/main', 'main')
    const pull = { labels: [] as string[], reviews: [review('ben')] }
    const github = { ...(await startGitHub(pull)), GITHUB_ACTION_PATH: ROOT, GITHUB_WORKSPACE: folder }
    const { inputs, runs } = parse(actionText)
    const step = runs.steps.at(-1)
    const given = { approvers: 'ana, ben', scan: 'my agents\n', paths: '*.yaml', token: 'job-token' }
    const evaluate = (expression: string) => {
      const name = /inputs\.([\w-]+)/.exec(expression)?.[1] as keyof typeof given | undefined
      return name ? (given[name] ?? inputs[name].default ?? '') : expression.includes('base.ref') ? 'main' : ''
    }
    const env = Object.fromEntries(Object.entries<string>(step.env).map(([name, value]) => [name, evaluate(value)]))
    const run = () => bash(step.run, join(folder, 'pkg'), { ...github, ...env })

    const failed = await run()
    expect(failed.code).toBe(1)
    expect(failed.stdout).toMatch(/^::error file=pkg\/a\.yaml,line=1,title=break_not_approved::Callers of/m)
    expect(failed.stdout).toMatch(/^::notice file=pkg\/my agents\/a\.ts,line=2,/m)
    expect(readFileSync(github.GITHUB_STEP_SUMMARY, 'utf8')).toMatch(/^### toolcrib: Failed against origin\/main/)
    pull.labels.push('breaking-change')
    expect(await run()).toMatchObject({ code: 0 })
  })

  test('actionlint accepts the action, its steps and the documented workflow', (context) => {
    needs(context, !spawnSync('actionlint', ['-version']).error, 'actionlint')
    // actionlint reads an action's metadata but not its steps, so they are given to it as a reusable workflow too.
    const { inputs, runs } = parse(actionText)
    const typed = Object.fromEntries(Object.keys(inputs).map((name) => [name, { type: 'string' }]))
    const steps = {
      on: { workflow_call: { inputs: typed } },
      jobs: { steps: { 'runs-on': 'ubuntu-latest', steps: runs.steps } },
    }
    const { folder } = repository({
      'action.yml': actionText,
      '.github/workflows/tools.yml': workflow.replace('OWNER/toolcrib@REF', './'),
      '.github/workflows/steps.yml': JSON.stringify(steps, null, 2),
    })
    const { status, stdout, stderr } = spawnSync('actionlint', { cwd: folder, encoding: 'utf8' })
    expect({ status, output: stdout + stderr }).toEqual({ status: 0, output: '' })
  })

  test("GitLab's job needs the label", async () => {
    const { folder } = breakingChange()
    const script = parse(gitlab).tools.script[0].replace('npx toolcrib', 'node "$CLI"')
    const run = (labels: string) =>
      bash(script, folder, {
        CLI,
        CI_MERGE_REQUEST_DIFF_BASE_SHA: git(folder, 'rev-parse', 'main'),
        CI_MERGE_REQUEST_LABELS: labels,
      })
    expect(await run('')).toMatchObject({ code: 1 })
    expect(await run('docs,breaking-change')).toMatchObject({ code: 0 })
  })
})
