import { basename, isAbsolute, join } from 'node:path'
import { build } from 'rolldown'

/** A module of src/ as the build compiles it. The TypeScript loader wraps every closure, which would be timed too. */
export async function built<Module>(path: string): Promise<Module> {
  const root = join(import.meta.dirname, '../..')
  const dir = join(root, 'bench/.built', basename(path, '.ts'))
  await build({
    input: { main: join(root, path) },
    platform: 'node',
    external: (id) => !id.startsWith('.') && !isAbsolute(id),
    output: { dir, cleanDir: true },
  })
  return (await import(join(dir, 'main.js'))) as Module
}
