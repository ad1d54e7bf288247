import type { Connection } from '../../registry/specs/source.ts'
import { upstreamOf } from '../kinds.ts'
import type { Credentials } from '../source.ts'
import { ClientCredentials } from './client-credentials.ts'
import { LoginCredentials } from './login-credentials.ts'
import { LoginFile } from './login-file.ts'

export interface CredentialsOptions {
  readonly name: string
  readonly dataDir: string | undefined
  readonly onChange: () => void
  /** Gets each access token before it is sent. */
  readonly onToken: (token: string) => void
}

export function createCredentials(
  connection: Connection,
  { name, dataDir, onChange, onToken }: CredentialsOptions,
): Credentials {
  const { auth } = connection
  const { address: upstream, isCommand, speaksMcp } = upstreamOf(connection)
  if (isCommand) throw new Error('A command takes no auth. Give it its credentials in env.')
  if (typeof auth === 'object' && 'clientCredentials' in auth) {
    return new ClientCredentials(auth.clientCredentials, speaksMcp ? upstream : undefined, onToken)
  }
  if (upstream === undefined) throw new Error('A source with auth: oauth needs a url.')
  if (dataDir === undefined) throw new Error('A source with auth: oauth needs a data folder to keep its login in.')
  const spec = typeof auth === 'object' ? auth.oauth : {}
  return new LoginCredentials({ file: new LoginFile(dataDir, name), upstream, spec, onChange, onToken })
}
