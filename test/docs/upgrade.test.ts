import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { CHROMIUM } from '../support/chromium.ts'
import { needs, ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'
import { examplesOf } from './markdown.ts'

const run = promisify(execFile)

test(
  'the example keeps its agent working across an upgrade, as the README shows',
  { timeout: 240_000 },
  async (context) => {
    needs(context, CHROMIUM, 'chromium on the PATH')
    const releases = ['0.0.70', '0.0.75'].map((version) =>
      run('npx', ['--offline', '--yes', `@playwright/mcp@${version}`, '--version'], { cwd: scratchFolder() }),
    )
    needs(
      context,
      await Promise.all(releases).catch(() => false),
      "the example's two releases of @playwright/mcp in npx's cache",
    )

    const { stdout } = await run(process.execPath, [`${ROOT}examples/upgrade/demo.js`], {
      env: { ...process.env, NO_COLOR: '1' },
    })
    expect(stdout.match(/^agent: \w+/gm)).toEqual(['agent: Ordered', 'agent: unavailable', 'agent: Ordered'])
    const shown = examplesOf('README.md').find(({ code }) => code.includes('bridge suggest'))!
    expect(stdout).toContain(shown.output!.trim())
  },
)
