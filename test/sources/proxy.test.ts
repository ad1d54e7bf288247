import { once } from 'node:events'
import { createServer, request as forward } from 'node:http'
import { connect, createServer as createRelay } from 'node:net'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { reply, startService } from '../support/http-service.ts'
import { needs } from '../support/needs.ts'
import { mountSource, said } from '../support/sources.ts'
import { startUpstream } from '../support/upstream.ts'

beforeEach((context) => {
  needs(context, process.platform === 'linux', 'a second loopback address')
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']) {
    vi.stubEnv(name, undefined).stubEnv(name.toLowerCase(), undefined)
  }
})
afterEach(() => void vi.unstubAllEnvs())

async function listen(server, host) {
  await once(server.listen(0, host), 'listening')
  onTestFinished(() => void server.close())
  return `${host}:${server.address().port}`
}

/** The same server at an address that counts as remote. */
async function afar(url) {
  const { port, host } = new URL(url)
  const relay = createRelay((near) => {
    const far = connect(Number(port), '127.0.0.1').on('error', () => near.destroy())
    near
      .on('error', () => far.destroy())
      .pipe(far)
      .pipe(near)
  })
  return url.replace(host, await listen(relay, '127.0.0.2'))
}

/** It passes plain requests on, and refuses tunnels. */
async function startProxy() {
  const seen: string[] = []
  const server = createServer((request, response) => {
    const { method, url, headers } = request
    seen.push(`${method} ${url}`)
    const onward = forward(url, { method, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders()
      answer.pipe(response)
    })
    request.pipe(onward.on('error', () => response.destroy()))
  }).on('connect', ({ url, headers }, socket) => {
    seen.push(`CONNECT ${url} ${headers['proxy-authorization']}`)
    socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n')
  })
  return { seen, address: await listen(server, '127.0.0.1') }
}

test('a remote upstream, its token endpoint and an OpenAPI service are reached through the proxy', async () => {
  const { seen, address } = await startProxy()
  vi.stubEnv('http_proxy', address)
  const paths = { '/ping': { get: { operationId: 'ping', responses: {} } } }
  const answers = {
    '/token': { access_token: 'granted', token_type: 'Bearer' },
    '/openapi.json': { openapi: '3.1.0', info: { title: 'Ping', version: '1' }, paths },
  }
  const service = await startService(({ url }, response) =>
    reply(response, 200, { 'content-type': 'application/json' }, JSON.stringify(answers[url])),
  )
  const upstream = await startUpstream({ transport: 'http', authorization: 'Bearer granted' })
  const [url, origin] = await Promise.all([afar(upstream.mcp.url), afar(service.url)])

  const clientCredentials = { clientId: 'gateway', clientSecret: 'secret', tokenUrl: `${origin}/token` }
  expect(said(await mountSource({ mcp: { url }, auth: { clientCredentials } }).call('echo')).tool).toBe('echo')
  expect(await mountSource({ openapi: { spec: `${origin}/openapi.json` } }).names()).toEqual(['ping'])
  expect(seen).toEqual(expect.arrayContaining([`POST ${origin}/token`, `POST ${url}`, `GET ${origin}/openapi.json`]))
})

test('HTTPS asks for a tunnel with the password, and a refusal is named', async () => {
  const { seen, address } = await startProxy()
  vi.stubEnv('HTTPS_PROXY', `http://ann:secret@${address}`)
  const { host } = new URL(await afar((await startService()).url))
  await expect(mountSource({ mcp: { url: `https://${host}/mcp` } }).names()).rejects.toThrow('Proxy response (403)')
  expect(seen[0]).toBe(`CONNECT ${host} Basic ${btoa('ann:secret')}`)
})

test('this machine and the hosts in NO_PROXY are reached directly', async () => {
  const [{ seen, address }, { mcp }] = await Promise.all([startProxy(), startUpstream({ transport: 'http' })])
  vi.stubEnv('HTTP_PROXY', `http://${address}`)
  expect(await mountSource({ mcp }).names()).toEqual(['echo'])
  for (const exempt of ['*', 'example.com, 127.0.0.2']) {
    vi.stubEnv('NO_PROXY', exempt)
    expect(await mountSource({ mcp: { url: await afar(mcp.url) } }).names()).toEqual(['echo'])
  }
  expect(seen).toEqual([])
})

test('a variable that is no address is named, without its value', async () => {
  vi.stubEnv('HTTPS_PROXY', 'http://ann:secret@')
  const { names } = mountSource({ mcp: { url: (await startService()).url } })
  await expect(names()).rejects.toThrow(/^HTTPS_PROXY is not the address of an http, https or socks5 proxy\.$/)
})
