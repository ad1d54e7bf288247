import { once } from 'node:events'
import { createServer, type AddressInfo } from 'node:net'
import { expect, onTestFinished, test, vi } from 'vitest'
import { silentLogger } from '../../src/base/logger.ts'
import { openStore } from '../../src/store/store.ts'

/** The code of the message with which a client asks for TLS, in PostgreSQL's protocol. */
const SSL_REQUEST = 80_877_103

// The address 0.0.0.0 is no loopback address, and yet it reaches the test's own listener.
test.each([
  { host: '0.0.0.0', query: '', asksForTls: true },
  { host: '127.0.0.1', query: '?host=0.0.0.0', asksForTls: true },
  { host: '0.0.0.0', query: '?sslmode=disable', asksForTls: false },
  { host: '0.0.0.0', query: '', PGSSLMODE: 'disable', asksForTls: false },
  { host: '127.0.0.1', query: '', asksForTls: false },
  { host: '127.0.0.1', query: '?sslmode=verify-full', asksForTls: true },
])('the store at $host$query asks for TLS: $asksForTls', async ({ host, query, PGSSLMODE, asksForTls }) => {
  const asked = new Set<boolean>()
  const server = createServer((socket) =>
    socket.once('data', (first: Buffer) => {
      asked.add(first.readInt32BE(4) === SSL_REQUEST)
      socket.end('N')
    }),
  ).listen(0, '127.0.0.1')
  await once(server, 'listening')
  vi.stubEnv('PGSSLMODE', PGSSLMODE)
  onTestFinished(() => void (vi.unstubAllEnvs(), server.close()))

  const url = `postgres://me@${host}:${(server.address() as AddressInfo).port}/db${query}`
  const message = await openStore(url, { logger: silentLogger }).then(String, (error) => error.message)
  expect([...asked]).toEqual([asksForTls])
  expect(message.includes('add ?sslmode=disable')).toBe(asksForTls)
})
