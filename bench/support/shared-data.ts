import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

/** The path of a public data set, which is kept beside the project or under TOOLCRIB_BENCH_DATA. */
export function sharedData(path: string): string {
  const found = join(process.env.TOOLCRIB_BENCH_DATA ?? join(import.meta.dirname, '../../../shared/data'), path)
  if (existsSync(found)) return found
  console.log(`Skipped: this benchmark needs ${found}.`)
  process.exit(0)
}

export function readJsonLines<Line>(file: string): Line[] {
  return readFileSync(file, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line) as Line)
}
