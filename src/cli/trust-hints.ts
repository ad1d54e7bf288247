import { createInterface } from 'node:readline/promises'

const QUESTION = `Servers mark some of their tools as read-only. If you trust those marks, call_read_tool runs such tools, so your
client can allow them without asking, and a failed one is tried again. If you do not, every tool counts as a write.
Trust these servers' marks? [y/N] `

export const UNTRUSTED_HINTS =
  'Every tool counts as a write, so call_read_tool runs none. For a server whose read-only marks you trust, set ' +
  '"trustHints: true" on its source. --trust-hints does that for each source that is added.'

/** Asks the person at the terminal. Where there is none, nothing is trusted. */
export async function askToTrustHints(): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  try {
    return /^y(?:es)?$/i.test((await terminal.question(QUESTION)).trim())
  } finally {
    terminal.close()
  }
}
