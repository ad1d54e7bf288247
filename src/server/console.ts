import { readFile } from 'node:fs/promises'
import type { IncomingMessage } from 'node:http'
import { extname } from 'node:path'
import { promisify } from 'node:util'
import { ToolcribError } from '../base/errors.ts'
import { unknownRoute, type RouteAnswer, type Handler, type Routes } from './routes.ts'

/** The first part of each address that the console's own router knows. */
const PAGES = [
  'tools',
  'approvals',
  'rollouts',
  'bridges',
  'consumers',
  'playground',
  'sources',
  'calls',
  'audit',
  'scorecard',
]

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
export function consoleRoutes(): Routes {
  const page: Handler = async ({ request }) => {
    const html = await readBuilt('index.html')
    if (html) return answerWith(request, '.html', asSeenFrom(request.url, html), 'no-cache')
    throw new ToolcribError('unavailable', 'console_not_built', 'The console is not built. Run "npm run build".')
  }
  const paths = ['/', ...PAGES.flatMap((name) => [`/${name}`, `/${name}/*`])]
  return {
    ...Object.fromEntries(paths.map((path) => [`GET ${path}`, page])),
    async 'GET /assets/{name}'({ request, params: { name = '' } }) {
      const asset = ASSET_NAME.test(name) && (await readBuilt(`assets/${name}`))
      if (!asset) throw unknownRoute(request)
      // An asset's name holds the hash of its content.
      return answerWith(request, extname(name), asset, 'public, max-age=31536000, immutable')
    },
  }
}

/** The page names its assets by relative addresses, so that it works under whatever path a proxy gives it. */
function asSeenFrom(url = '/', html: Buffer): Buffer {
  const depth = url.replace(/\?.*/, '').split('/').length - 2
  return Buffer.from(html.toString().replaceAll('"./assets/', `"./${'../'.repeat(depth)}assets/`))
}

function readBuilt(path: string): Promise<Buffer | undefined> {
  return readFile(new URL(`dist/console/${path}`, import.meta.resolve('toolcrib/package.json'))).catch(() => undefined)
}

async function answerWith(
  request: IncomingMessage,
  extension: string,
  body: Buffer,
  caching: string,
): Promise<RouteAnswer> {
  const type = TYPES[extension] ?? 'application/octet-stream'
  const headers = { ...HEADERS, 'cache-control': caching }
  if (!type.startsWith('text/') || !request.headers['accept-encoding']?.includes('gzip')) return { type, headers, body }
  const { gzip } = await import('node:zlib')
  return { type, headers: { ...headers, 'content-encoding': 'gzip' }, body: await promisify(gzip)(body) }
}
