import { stringifyJson } from '../base/json.ts'
import type { CallCode, ToolResult } from '../base/tool.ts'
import type { Violation } from '../schema/validate.ts'
import type { CallOutcome, Target } from './request.ts'
import { toHit, type Offer } from './view/offer.ts'

/** A call that fails, with all that the model needs: what was wrong, where, and what to do next. */
export class Refusal {
  readonly code: CallCode
  readonly message: string
  /** With `stale_definition`, the definition to use instead. */
  readonly replacement: Offer | undefined
  /** The policy or setting that refused. It is recorded for operators, and the caller is not told. */
  policy: string | undefined

  constructor(code: CallCode, message: string, replacement?: Offer) {
    this.code = code
    this.message = message
    this.replacement = replacement
  }

  by(policy: string | undefined): this {
    this.policy = policy
    return this
  }
}

export function errorResult({ code, message }: Refusal): ToolResult {
  return { content: [{ type: 'text', text: `${code}: ${message}` }], isError: true }
}

/** The outcome of a call that never reached the pipeline. */
export function refusedOutright(refusal: Refusal, id: string | undefined): CallOutcome {
  const { code } = refusal
  return { result: { ...errorResult(refusal), _meta: { 'dev.toolcrib/call': { id, code } } }, code }
}

/** What the caller asked for, cut short, since a model can send anything. */
export function askedFor(target: Target): string {
  return String(Object.values(target)[0]).slice(0, 200)
}

export function unknownTool(target: Target): Refusal {
  const advice = 'Search for it with search_tools, and use a name or handle from the results exactly as given.'
  const asked = JSON.stringify(askedFor(target))
  const isNoHandle = 'handle' in target && !target.handle.includes('#')
  const fault = isNoHandle
    ? `${asked} is no handle, which reads id@version#digest.`
    : `There is no such tool as ${asked}.`
  return new Refusal('unknown_tool', `${fault} ${advice}`)
}

export function notLoaded(name: string): Refusal {
  return new Refusal('not_loaded', `${name} is not loaded. Search for it with search_tools, then call it.`)
}

/** How a refusal asks for another try. `call_tool` puts words of its own in their place. */
export function callAgain({ name }: Offer): string {
  return `Call ${name} again`
}

export function staleDefinition(replacement: Offer, cause: string): Refusal {
  const advice = `Nothing was run. ${callAgain(replacement)}, with arguments that fit its current definition:`
  return new Refusal('stale_definition', `${cause} ${advice}\n${stringifyJson(toHit(replacement))}`, replacement)
}

/** The operator's reason is not for the model. */
export function blocked(what: string): Refusal {
  return new Refusal('blocked', `An operator has blocked ${what}. Nothing was run. Do not try again; tell the user.`)
}

export function unavailable(id: string, state: string): Refusal {
  return new Refusal('unavailable', `${id} ${state}. Nothing was run. Try again later, or tell the user.`)
}

export function invalidArguments(problem: string): Refusal {
  return new Refusal('invalid_arguments', `${problem} Nothing was run. Correct the arguments and call again.`)
}

export function describeViolations(violations: readonly Violation[]): string {
  return violations.map(({ path, message }) => `${path ? `${path}: ` : ''}${message.replace(/\.?$/, '.')}`).join(' ')
}

/** For a call that failed after it was sent. It follows a sentence. */
export function effectWarning({ effect }: Offer): string {
  return effect === 'read' ? '' : ' The call may have taken effect: check before you repeat it.'
}
