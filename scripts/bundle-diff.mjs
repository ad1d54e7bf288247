// `toolcrib diff` needs about 90 small modules, and Node takes longer to load them one by one than to run them.
// This joins them into the command's own file in dist/. Packages, and all that is loaded on demand, stay apart.
import { dirname, relative, resolve } from 'node:path'
import { build } from 'esbuild'

const command = resolve('dist/cli/commands/diff.js')

// The rest of the program has loaded these already, and must see the same ToolcribError class.
const SHARED = ['base/errors.js', 'base/json.js', 'cli/output.js'].map((path) => resolve('dist', path))

function keepApart({ path, resolveDir, kind }) {
  const file = resolve(resolveDir, path)
  if (kind !== 'dynamic-import' && !SHARED.includes(file)) return undefined
  return { path: `./${relative(dirname(command), file).replaceAll('\\', '/')}`, external: true }
}

await build({
  entryPoints: [command],
  outfile: command,
  allowOverwrite: true,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  logLevel: 'warning',
  plugins: [{ name: 'keep-apart', setup: (bundler) => bundler.onResolve({ filter: /^\./ }, keepApart) }],
})
