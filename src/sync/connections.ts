import { looksSecret } from '../config/import/secrets.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import { connectionOf, type Connection } from '../registry/specs/source.ts'
import { upstreamOf, type NamedValue } from '../sources/kinds.ts'
import type { Secrets } from '../sources/redaction.ts'
import type { WantedSource } from '../sources/source-set.ts'
import { credentialsIn, namedArguments } from './credentials.ts'

/** How to reach each source of the file. One that lacks a variable is broken, and the others serve. */
export function connectionsOf({ config, env, locate }: LoadedConfig): Map<string, WantedSource> {
  return new Map(
    Object.entries(config.sources ?? {}).map(([name, spec]): [string, WantedSource] => {
      const { value, missing, used } = fillVariables(connectionOf(spec), env)
      if (missing.length > 0) return [name, { broken: describeUnset(locate(['sources', name]), missing) }]
      const variables = [...used].map(([variable, text]) => [text, `\${${variable}}`] as const)
      return [
        name,
        { ...value, secrets: [...variables, ...writtenSecrets(spec)], credentials: credentialsOf(value, used) },
      ]
    }),
  )
}

/** Code gives its secrets as they are, with no variable to know them by. */
function writtenSecrets(connection: Connection): Secrets {
  return namedValuesOf(connection)
    .filter(([name, value]) => looksSecret(value, name))
    .map(([name, value]) => [value.replace(/^(?:Bearer|Basic) /i, ''), `[${name}]`])
}

/** Of a connection whose variables are filled in. */
function credentialsOf(connection: Connection, variables: ReadonlyMap<string, string>): Secrets {
  const { args = [], address = '' } = upstreamOf(connection)
  const written: NamedValue[] = [...namedValuesOf(connection), ...namedArguments(args), ['password', address]]
  return [
    ...[...variables].flatMap((named) => credentialsIn(named).map((value) => [value, `\${${named[0]}}`] as const)),
    ...written.flatMap((named) => credentialsIn(named).map((value) => [value, `[${named[0]}]`] as const)),
  ]
}

function namedValuesOf(connection: Connection): NamedValue[] {
  const { auth } = connection
  const client = typeof auth === 'object' ? ('oauth' in auth ? auth.oauth : auth.clientCredentials) : {}
  return [...upstreamOf(connection).secrets, ['clientSecret', client.clientSecret ?? '']]
}

export function describeUnset(place: string, missing: readonly string[]): string {
  const [verb, pronoun] = missing.length > 1 ? ['are', 'them'] : ['is', 'it']
  return `${place}: ${missing.join(', ')} ${verb} not set. Export ${pronoun} and restart.`
}
