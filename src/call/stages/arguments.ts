import { bindArguments, checkArguments, forwardedHeaders } from '../arguments.ts'
import type { Call } from '../call.ts'
import { Refusal } from '../refusal.ts'

/** Puts the caller's identity where the config wants it: in arguments by a policy's `bind`, in headers by `forward`. */
export function bind(call: Call): Call | Refusal {
  const { route, version, runner, sandbox } = call.placement
  const bound = bindArguments(call.args, route.rulesFor(version), call.scope)
  if (bound instanceof Refusal) return bound
  const source = sandbox ?? runner.binding.source
  const forward = source === undefined ? undefined : call.state.catalog.sources.get(source)?.forward
  const headers = forward && forwardedHeaders(forward, call.scope)
  return headers instanceof Refusal ? headers.by(`sources.${source}.forward`) : { ...call, args: bound.args, headers }
}

/** Checks the arguments against the version that the caller saw. */
export function validate(call: Call): Call | Refusal {
  const { route, version } = call.placement
  const checked = checkArguments(version, call.args, route.rulesFor(version), call.placement.traits.validate)
  return checked instanceof Refusal ? checked : { ...call, args: checked.args }
}
