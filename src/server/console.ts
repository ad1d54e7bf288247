import { readFile } from 'node:fs/promises'
import { extname } from 'node:path'
import { promisify } from 'node:util'
import type { FastifyInstance, FastifyReply } from 'fastify'
import { ToolcribError } from '../base/errors.ts'

/** The first part of each address that the console's own router knows. */
const PAGES = ['tools', 'rollouts', 'consumers', 'playground', 'sources', 'calls', 'audit', 'scorecard']

const ASSET_NAME = /^[\w-]+(?:\.\w+)+$/
const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff': 'font/woff',
  '.woff2': 'font/woff2',
}

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'font', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  vary: 'accept-encoding',
}

/** Serves the built console. No file is read before a browser asks for it. */
export function addConsole(app: FastifyInstance): void {
  for (const path of ['/', ...PAGES.flatMap((page) => [`/${page}`, `/${page}/*`])]) {
    app.get(path, async (_, reply) => {
      const page = await readBuilt('index.html')
      if (page) return send(reply, '.html', page, 'no-cache')
      throw new ToolcribError('unavailable', 'console_not_built', 'The console is not built. Run "npm run build".')
    })
  }
  app.get<{ Params: { name: string } }>('/assets/:name', async ({ params: { name } }, reply) => {
    const asset = ASSET_NAME.test(name) && (await readBuilt(`assets/${name}`))
    // An asset's name holds the hash of its content.
    return asset ? send(reply, extname(name), asset, 'public, max-age=31536000, immutable') : reply.callNotFound()
  })
}

function readBuilt(path: string): Promise<Buffer | undefined> {
  return readFile(new URL(`dist/console/${path}`, import.meta.resolve('toolcrib/package.json'))).catch(() => undefined)
}

async function send(reply: FastifyReply, extension: string, body: Buffer, caching: string): Promise<FastifyReply> {
  const type = TYPES[extension] ?? 'application/octet-stream'
  void reply.headers({ ...HEADERS, 'content-type': type, 'cache-control': caching })
  if (!type.startsWith('text/') || !reply.request.headers['accept-encoding']?.includes('gzip')) return reply.send(body)
  const { gzip } = await import('node:zlib')
  return reply.header('content-encoding', 'gzip').send(await promisify(gzip)(body))
}
