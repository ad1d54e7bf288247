// One call that a script makes: through the pipeline as the script's caller, and back as data or an error.
import type { Caller } from '../../access/caller.ts'
import type { Cancellation } from '../../base/cancellation.ts'
import { messageOf } from '../../base/errors.ts'
import { parseJson, stringifyJson } from '../../base/json.ts'
import { dataOfResult, splitNotices } from '../../base/result-data.ts'
import type { Effect } from '../../base/tool.ts'
import { truncate } from '../../base/truncate.ts'
import { textOf } from '../../results/data.ts'
import { READ_RESULT } from '../../results/kept-result.ts'
import type { Gateway } from '../gateway.ts'
import { DESCRIBE_TOOL, describeTool } from '../meta-tools/describe-tool.ts'
import { readResult } from '../meta-tools/result-budget.ts'
import { Refusal, refusedOutright } from '../refusal.ts'
import type { CallOutcome, CallRequest } from '../request.ts'
import type { Reply } from './execution.ts'
import type { ScriptCall } from './sandbox/protocol.ts'
import { noteShape } from './seen-shapes.ts'

/** What a script's calls have in common. */
export interface ScriptWay {
  /** Only tools of these effects may be called. */
  readonly effects?: readonly Effect[]
  readonly cancellation?: Cancellation
  /** Sends a call to the pipeline, with what its way in adds. */
  send(call: Pick<CallRequest, 'target' | 'arguments' | 'script' | 'effects' | 'cancellation'>): Promise<CallOutcome>
}

const SHOWN_ARGUMENT_CHARACTERS = 120

/** Those of toolcrib's own tools that a script may call. A signature that is abridged sends the model to the second. */
const OWN_TOOLS = new Map<string, (gateway: Gateway, caller: Caller, args: unknown) => Promise<CallOutcome>>([
  [READ_RESULT, (gateway, caller, args) => readResult(gateway, caller, args, { kind: 'code' })],
  [
    DESCRIBE_TOOL.name,
    async (gateway, caller, args) => {
      const reply = await describeTool(args, (target) => gateway.view(caller).find(target))
      return reply instanceof Refusal ? refusedOutright(reply, undefined) : { result: reply }
    },
  ],
])

export async function callForScript(
  gateway: Gateway,
  caller: Caller,
  { effects, cancellation, ...way }: ScriptWay,
  script: string,
  { name, args }: ScriptCall,
): Promise<Reply> {
  try {
    const sent = parseJson(args)
    const ownTool = gateway.catalog.wireNames.get(name) === undefined ? OWN_TOOLS.get(name) : undefined
    const outcome = await (ownTool?.(gateway, caller, sent) ??
      way.send({ target: { name }, arguments: sent, script, effects, cancellation }))
    const { result, code, offer, ran } = outcome
    if (code === 'approval_required' || code === 'login_required') return { waits: outcome }
    const wrote = ran && offer?.effect !== 'read' ? truncate(args, SHOWN_ARGUMENT_CHARACTERS) : undefined
    if (result.isError) {
      const text = result.content.flatMap((block) => textOf(block) ?? []).join('\n')
      return { wrote, code: code ?? 'tool_error', text: text.replace(new RegExp(`^${code}: `), '') }
    }
    const data = dataOfResult(result)
    if (offer) noteShape(gateway, caller, offer, data)
    const notices = splitNotices(result).notices.map(({ text }) => text!)
    return { wrote, ...asJson(data), ...(notices.length > 0 && { notices }) }
  } catch (error) {
    return { code: 'unavailable', text: messageOf(error) }
  }
}

function asJson(data: unknown): { text: string; hasBigInts?: true } {
  try {
    return { text: JSON.stringify(data) }
  } catch {
    return { text: stringifyJson(data), hasBigInts: true }
  }
}
