import { ToolcribError } from '../base/errors.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import type { KeySources } from '../store/keyring.ts'
import { describeUnset } from './connections.ts'

/** The keys that a config and its variables give. A key that is meant but unset must not be passed over. */
export function keySourcesOf({ config, env, locate }: LoadedConfig, adminToken = env.TOOLCRIB_ADMIN_TOKEN): KeySources {
  const { value, missing } = fillVariables(config.encryptionKey ?? '${TOOLCRIB_ENCRYPTION_KEY:-}', env)
  if (missing.length > 0)
    throw new ToolcribError('invalid', 'invalid_config', describeUnset(locate(['encryptionKey']), missing))
  return { stated: value.match(/[^\s,]+/g) ?? [], adminToken: adminToken?.trim() }
}
