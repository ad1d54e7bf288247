// A program that uses the client and an adapter. The same bundle is run in each runtime.
import { toolsFor } from 'toolcrib/ai-sdk'
import { connect } from 'toolcrib/client'

export async function useClient(url, token) {
  const crib = connect({ url, token })
  await crib.register({ id: 'page.title', inputSchema: {}, run: (_args, { progress }) => (progress(), 'Shop') })
  const task = crib.task({ tools: { '*': '*' } })
  const turn = await task.turn({ format: 'anthropic', query: 'echo', maxTokens: 5000 })
  const calls = ['shop__echo', 'page__title'].map((name) => ({ type: 'tool_use', id: name, name, input: {} }))
  const { tools } = await toolsFor(task)
  return {
    replies: (await turn.run(calls)).map(({ content }) => content),
    adapted: await tools.page__title.execute({}, { toolCallId: 'a', messages: [] }),
    code: await task.call('shop.lost', {}).catch((error) => error.code),
  }
}
