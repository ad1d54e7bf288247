import type { ClaimRules } from '../access/claims.ts'
import type { Operator, Principal } from '../access/principal.ts'
import { hashToken } from '../access/tokens.ts'
import { problemsError, type LocatedProblem, type Path } from '../base/problems.ts'
import type { LoadedConfig } from '../config/load.ts'
import { fillVariables } from '../config/variables.ts'
import { describeUnset } from '../sync/config-sync.ts'
import { JwtVerifier } from './jwt.ts'

/** Who may come in, by one config. */
export interface Keys {
  /** By hash. */
  readonly tokens: ReadonlyMap<string, Principal>
  readonly anonymous?: Principal
  readonly jwt?: {
    readonly issuer: string
    readonly audience: string
    readonly verifier: JwtVerifier
    readonly rules: ClaimRules
  }
}

/** Throws on a config that cannot be served safely, such as one whose token is an unset variable. */
export function keysOf(
  { config, env, locate }: LoadedConfig,
  { adminToken, onLoopback }: { adminToken: string; onLoopback: boolean },
): Keys {
  const tokens = new Map<string, Principal>([
    [hashToken(adminToken), { kind: 'operator', name: 'admin', role: 'admin' }],
  ])
  const problems: LocatedProblem[] = []
  const refuse = (path: Path, message: string): number => problems.push({ where: locate(path), message })

  function fill<Value>(path: Path, written: Value): Value | undefined {
    const { value, missing } = fillVariables(written, env)
    if (missing.length === 0) return value
    problems.push({ where: '', message: describeUnset(locate(path), missing) })
    return undefined
  }

  function addToken(path: Path, written: string | undefined, principal: Principal): void {
    const token = fill(path, written)?.trim()
    if (token === undefined) return
    if (!/^[!-~]+$/.test(token)) refuse(path, 'A token is printable ASCII with no spaces, and is not empty.')
    else if (tokens.has(hashToken(token)))
      refuse(path, 'Another consumer or operator has the same token. Give each its own.')
    else tokens.set(hashToken(token), principal)
  }

  let anonymous: Principal | undefined
  for (const [consumer, spec] of Object.entries(config.consumers ?? {})) {
    const principal: Principal = { kind: 'consumer', caller: { consumer } }
    addToken(['consumers', consumer, 'token'], spec.token, principal)
    if (spec.claims && !config.oidc) refuse(['consumers', consumer, 'claims'], NEEDS_OIDC)
    if (spec.anonymous) anonymous = principal
    if (spec.anonymous && !onLoopback) {
      refuse(
        ['consumers', consumer, 'anonymous'],
        'An anonymous consumer is served on loopback only. Give it a token, or leave out --host.',
      )
    }
  }

  const operators = Object.entries(config.operators ?? {}).flatMap(([name, { role, namespaces, token, claims }]) => {
    const operator: Operator = { kind: 'operator', name, role, namespaces }
    addToken(['operators', name, 'token'], token, operator)
    if (claims && !config.oidc) refuse(['operators', name, 'claims'], NEEDS_OIDC)
    return claims ? [{ claims, operator }] : []
  })

  const oidc = fill(['oidc'], config.oidc)
  if (problems.length > 0) throw problemsError('invalid_config', problems)
  const rules = { subject: oidc?.subject ?? 'sub', tags: oidc?.tags ?? {}, operators }
  return {
    tokens,
    anonymous,
    jwt: oidc && { issuer: oidc.issuer, audience: oidc.audience, verifier: new JwtVerifier(oidc), rules },
  }
}

const NEEDS_OIDC = 'Claims are read from JWTs, so the config needs an "oidc" section with the issuer and audience.'
