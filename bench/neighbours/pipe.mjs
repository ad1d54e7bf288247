// A plain pipe, which looks at no byte: node pipe.mjs URL
import { Agent, createServer, request } from 'node:http'

const agent = new Agent({ keepAlive: true })
const server = createServer((incoming, response) => {
  const outgoing = request(process.argv[2], { method: 'POST', agent, headers: incoming.headers }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  )
  incoming.pipe(outgoing)
})
server.listen(0, '127.0.0.1', () => console.log(server.address().port))
process.stdin.resume().on('end', () => process.exit())
