// Node takes about a millisecond to load each module, so the source is joined into one chunk for each lazy import.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'rolldown'

// Dependencies stay outside, so that `npm update` can fix a user's copy. Only these are inlined. Each is many times
// larger as a package than the part that runs, and none of them parses a request, a config or a user's query.
const INLINED = /^(?:gpt-tokenizer|@scalar\/.+|pathe|lru-cache|sql\.js|@opentelemetry\/(?!api$).+)$/

// It is copied whole: joined to an ES module, its `require` would need `import.meta`, which a user's CommonJS bundle lacks.
const SQLITE_WASM = 'sql.js/dist/sql-wasm-inline.js'

const { dependencies, optionalDependencies, peerDependencies, imports } = JSON.parse(
  readFileSync('package.json', 'utf8'),
)
const outside = Object.keys({
  ...dependencies,
  ...optionalDependencies,
  ...peerDependencies,
  ...imports,
  [SQLITE_WASM]: true,
})

rmSync('dist/chunks', { recursive: true, force: true })

const { output } = await build({
  input: {
    index: 'src/index.ts',
    cli: 'src/cli.ts',
    client: 'src/client/index.ts',
    'yaml-worker': 'src/sources/openapi/yaml-worker.ts',
    'script-worker': 'src/call/scripts/sandbox/script-worker.ts',
    'model-worker': 'src/sources/embeddings/model-worker.ts',
    'ai-sdk': 'src/agent/adapters/ai-sdk.ts',
    langchain: 'src/agent/adapters/langchain.ts',
    'openai-agents': 'src/agent/adapters/openai-agents.ts',
  },
  platform: 'node',
  // The CommonJS builds of the inlined packages would need `import.meta`, which a user's CommonJS bundle lacks.
  resolve: { mainFields: ['module', 'main'] },
  tsconfig: 'tsconfig.build.json',
  external: (id) => outside.some((name) => id === name || id.startsWith(`${name}/`)),
  output: {
    dir: 'dist',
    chunkFileNames: 'chunks/[name].js',
    paths: { [SQLITE_WASM]: './sql-wasm.cjs' },
    comments: { jsdoc: false },
    // V8 keeps each chunk's text, at two bytes a character if even one is beyond Latin-1.
    charset: 'ascii',
  },
})

copyFileSync(`node_modules/${SQLITE_WASM}`, 'dist/chunks/sql-wasm-inline.cjs')
// Node scans an imported CommonJS file for the names that it exports. Through this one, it need not scan a megabyte.
writeFileSync('dist/chunks/sql-wasm.cjs', "const start = require('./sql-wasm-inline.cjs')\nmodule.exports = start\n")
chmodSync('dist/cli.js', 0o755)

const modules = output.flatMap((chunk) => (chunk.type === 'chunk' ? chunk.moduleIds : []))
const folders = new Set(modules.flatMap((id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []))
writeFileSync(
  'dist/THIRD-PARTY-LICENSES.txt',
  [...folders, 'node_modules/sql.js']
    .map(noticeOf)
    .sort((a, b) => a.localeCompare(b))
    .join('\n\n'),
)

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  if (!INLINED.test(name)) throw new Error(`src/ imports ${name}. List it under "dependencies" in package.json.`)
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry))
  if (!file) throw new Error(`${name} is inlined, but has no licence file to copy.`)
  return `${name} ${version} (${license})\n\n${readFileSync(join(folder, file), 'utf8')}`
}
