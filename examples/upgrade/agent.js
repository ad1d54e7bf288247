// An agent that was written for the old server, with the official MCP client. It lists its tools once, and knows nothing of toolcrib.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'

const SHOP = `data:text/html,<title>Shop</title><button onclick="document.title='Ordered'">Order</button>`

export async function startAgent(url, token) {
  const client = new Client({ name: 'shopper', version: '1.0.0' })
  const requestInit = { headers: { authorization: `Bearer ${token}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }))
  await client.listTools()

  async function call(name, args) {
    const { content, isError } = await client.callTool({ name: `browser__browser_${name}`, arguments: args })
    const text = content.map((block) => block.text).join('\n')
    if (isError) throw new Error(text)
    return text
  }

  return {
    /** Opens the shop, clicks its button, and gives the title that the page then has. */
    async order() {
      await call('navigate', { url: SHOP })
      const [, ref] = /button "Order".*\[ref=(\w+)\]/.exec(await call('snapshot', {}))
      await call('click', { element: 'The order button', ref })
      return /Page Title: (.*)/.exec(await call('snapshot', {}))[1]
    },
    close: () => client.close(),
  }
}
