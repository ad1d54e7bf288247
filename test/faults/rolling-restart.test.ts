import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { usePostgres } from '../store/support.ts'
import { needs, ROOT } from '../support/needs.ts'
import { freePort } from '../support/postgres.ts'
import { scratchFolder } from '../support/scratch.ts'
import { ADMIN_TOKEN } from '../support/server.ts'
import { callOn, manifest, report, scale, startNode, startShop, underLoad } from './support.ts'

const NGINX = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'nginx'))
  .find(existsSync)
const postgres = usePostgres()

/** Runs the config that is shipped, in front of these nodes. */
async function startNginx(ports: number[]) {
  const port = await freePort()
  const site = readFileSync(`${ROOT}deploy/nginx.conf`, 'utf8')
    .replace(/node(\d):7420/g, (_, number) => `127.0.0.1:${ports[number - 1]}`)
    .replace('listen 8080', `listen 127.0.0.1:${port}`)
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${kind};`)
    .join('\n')
  const folder = scratchFolder({
    'nginx.conf': `daemon off; master_process off; pid pid; error_log log; events {} http { access_log off; ${scratch}\n${site} }`,
  })
  const nginx = spawn(NGINX!, ['-p', folder, '-c', 'nginx.conf', '-e', 'log'], { stdio: 'inherit' })
  const exited = once(nginx, 'exit')
  onTestFinished(async () => {
    nginx.kill()
    await exited
  })
  return { url: `http://127.0.0.1:${port}` }
}

test('a rolling restart behind nginx fails no call, and runs none twice', async (context) => {
  needs(context, NGINX, 'nginx')
  const store = await (await postgres(context)).createDatabase()
  const shop = await startShop()
  const nodes = await Promise.all([1, 2].map(() => startNode(shop.config, store)))
  const ports = nodes.map(({ url }) => Number(new URL(url).port))
  const nginx = await startNginx(ports)
  await nodes[0].api('POST /v1/tools', { manifests: [manifest('shop.get')] })
  for (const { url } of [...nodes, nginx]) await expect.poll(() => callOn(url)).toBe('1.0.0')
  shop.runs = 0
  const restarts = scale(2, 10)

  const answers = await underLoad(nginx.url, async () => {
    for (let restart = 0; restart < restarts; restart++) {
      const index = restart % 2
      expect(await nodes[index].stop()).toBe(0)
      nodes[index] = await startNode(shop.config, store, { port: ports[index], folder: nodes[index].folder })
      const metrics = async () =>
        (await fetch(`${nodes[index].url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })).text()
      // nginx leaves out a node that failed for a moment longer, so the next goes only once this one has traffic.
      await expect.poll(metrics).toContain('tool="shop.get"')
    }
  })

  expect(answers).toEqual({ '1.0.0': shop.runs })
  report(`${restarts} restarts behind nginx`, `${shop.runs} calls, none failed, none run twice`)
})
