import type { LocalFunction } from './functions.ts'

/** The local functions that this process has, by tool and version. */
export class FunctionSet {
  readonly #byTool = new Map<string, Map<string, LocalFunction>>()

  get(tool: string, version: string): LocalFunction | undefined {
    return this.#byTool.get(tool)?.get(version)
  }

  set(tool: string, version: string, local: LocalFunction): void {
    this.#byTool.set(tool, (this.#byTool.get(tool) ?? new Map<string, LocalFunction>()).set(version, local))
  }

  delete(tool: string, version: string): void {
    this.#byTool.get(tool)?.delete(version)
  }
}
