// The reference memory server. Unless it is given an absolute path, it keeps its file in node_modules.
import { fileURLToPath } from 'node:url'

process.env.MEMORY_FILE_PATH = fileURLToPath(new URL('memory.jsonl', import.meta.url))
await import('@modelcontextprotocol/server-memory/dist/index.js')
