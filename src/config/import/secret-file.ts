import { parse as parseEnv } from 'dotenv'
import { variableName } from './secrets.ts'

/** Values that are kept out of the config, as the lines of an env file. */
export class SecretFile {
  /** Each variable that was added, with its line. */
  readonly added = new Map<string, string>()
  readonly #values: Map<string, string | undefined>

  constructor(existing: string) {
    this.#values = new Map(Object.entries(parseEnv(existing)))
  }

  /** One on which to try something out. */
  copy(): SecretFile {
    const copy = new SecretFile('')
    for (const [name, value] of this.#values) copy.#values.set(name, value)
    return copy
  }

  /** The variable that now holds the value; none for a value that an env file cannot hold exactly. */
  keep(label: string, value: string): string | undefined {
    const stem = variableName(label)
    let name = stem
    for (let number = 2; !this.#canHold(name, value); number++) name = `${stem}_${number}`
    if (this.#values.has(name)) return name
    const line = ["'", '`', '"']
      .map((quote) => `${name}=${quote}${value}${quote}`)
      .find((written) => parseEnv(written)[name] === value)
    if (line === undefined) return undefined
    this.#values.set(name, value)
    this.added.set(name, line)
    return name
  }

  // The environment beats the file, so a name that is set there to something else will not do.
  #canHold(name: string, value: string): boolean {
    return (this.#values.get(name) ?? value) === value && (process.env[name] ?? value) === value
  }
}
