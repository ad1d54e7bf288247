import { hash } from 'node:crypto'
import type { Principal } from '../access/principal.ts'
import { problemsError, type LocatedProblem } from '../base/problems.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import { describeUnset } from '../sync/config-sync.ts'

/** Tokens are looked up by their hash, so the time that a lookup takes says nothing about them. */
export function hashToken(token: string): string {
  return hash('sha256', token)
}

/** The admin's token and those of the config, by hash. Throws on one that is unset or is given twice. */
export function staticTokens({ config, locate }: LoadedConfig, adminToken: string): Map<string, Principal> {
  const principals = new Map<string, Principal>([
    [hashToken(adminToken), { kind: 'operator', name: 'admin', role: 'admin' }],
  ])
  const problems: LocatedProblem[] = []
  for (const [consumer, { token: written }] of Object.entries(config.consumers ?? {})) {
    if (written === undefined) continue
    const where = locate(['consumers', consumer, 'token'])
    const { value, missing } = fillVariables(written, process.env)
    const token = value.trim()
    if (missing.length > 0) problems.push({ where: '', message: describeUnset(where, missing) })
    else if (!/^[!-~]+$/.test(token))
      problems.push({ where, message: 'A token is printable ASCII with no spaces, and is not empty.' })
    else if (principals.has(hashToken(token)))
      problems.push({ where, message: 'Another consumer or the admin has the same token. Give each its own.' })
    else principals.set(hashToken(token), { kind: 'consumer', caller: { consumer } })
  }
  if (problems.length > 0) throw problemsError('invalid_config', problems)
  return principals
}
