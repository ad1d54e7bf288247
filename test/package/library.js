// A program that reaches each part of the library that is loaded late. It is bundled, and run away from node_modules.
import { compareTools, createCrib } from 'toolcrib'

const withPattern = (pattern) => ({ type: 'object', properties: { id: { type: 'string', pattern } }, required: ['id'] })

export async function useLibrary(sources, store) {
  const crib = await createCrib({ sources, store, policies: [{ tools: ['orders.*'], require: 'args.id != "A-0"' }] })
  try {
    await crib.register({ id: 'orders.track', inputSchema: withPattern('^A'), run: ({ id }) => `${id} is here` })
    const task = crib.task()
    const turn = await task.turn({ format: 'openai-chat', query: 'track', maxTokens: 5000 })
    const call = (id) => ({ id, function: { name: 'orders__track', arguments: JSON.stringify({ id }) } })
    return {
      verdict: compareTools({ inputSchema: withPattern('^A') }, { inputSchema: withPattern('^B') }).verdict,
      replies: (await turn.run([call('A-1'), call('A-0')])).map(({ content }) => content.split(':')[0]),
      echoes: await Promise.all(Object.keys(sources).map(async (name) => (await task.call(`${name}.echo`, {})).tool)),
      state: (await crib.api('GET /v1/status', {})).state,
    }
  } finally {
    await crib.close()
  }
}

/** Scripts run in a thread, whose file no bundler carries. */
export async function useScript() {
  const crib = await createCrib()
  try {
    const turn = await crib.task().turn({ format: 'mcp', code: true })
    const [{ content }] = await turn.run([
      { name: 'run_code', arguments: { code: 'const n: number = 6; return n * 7' } },
    ])
    return content[0].text
  } finally {
    await crib.close()
  }
}
