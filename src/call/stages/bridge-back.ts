import { stringifyJson, tryParseJson } from '../../base/json.ts'
import type { ContentBlock, ToolResult } from '../../base/tool.ts'
import { BridgeFailure } from '../../bridge/translation.ts'
import type { BridgeChain } from '../../registry/bridges.ts'
import { sameJson } from '../../schema/same-json.ts'
import type { Call } from '../call.ts'
import { effectWarning, Refusal } from '../refusal.ts'
import { misfitOf, withNotice } from './check-result.ts'

/** Gives a result of newer code the shape that its caller was promised, and says so where its meaning may have changed. */
export function bridgeBack(call: Call, result: ToolResult): ToolResult | Refusal {
  const { serving, version, offer } = call.placement
  if (result.isError || serving.how === 'directly') return result

  // The steps are proved only for results that fit the schema of the code which gave them.
  const translated =
    serving.how === 'bridged' && serving.bridge.changesResults
      ? (misfitOf(serving.runner, result) ?? translate(serving.bridge, result))
      : result
  if (typeof translated === 'string') {
    return new Refusal(
      'invalid_output',
      `${version.tool} has changed, and this result cannot be given its old shape. ${translated}${effectWarning(offer)}`,
    )
  }
  if (serving.change?.statedMajor === undefined) return translated
  const notice = `${version.tool} has had a new major version since the definition that you saw, so its arguments and results may mean something else.`
  return withNotice(translated, notice)
}

/** The data is in `structuredContent`, in JSON text, or in both. Gives the reason if it cannot be translated. */
function translate(bridge: BridgeChain, result: ToolResult): ToolResult | string {
  const { content, structuredContent } = result
  const structured = structuredContent === undefined ? undefined : bridge.result(structuredContent)
  if (structured instanceof BridgeFailure) return structured.message

  const blocks: ContentBlock[] = []
  let hasOtherText = false
  for (const block of content) {
    const data = block.type === 'text' && typeof block.text === 'string' ? tryParseJson(block.text) : undefined
    hasOtherText ||= block.type === 'text' && data === undefined
    const old = data === undefined ? data : sameJson(data, structuredContent) ? structured : bridge.result(data)
    if (old instanceof BridgeFailure) return old.message
    blocks.push(old === data ? block : { ...block, text: stringifyJson(old) })
  }
  const translated = { ...result, content: blocks, ...(structured !== undefined && { structuredContent: structured }) }
  if (!hasOtherText) return translated
  return withNotice(
    translated,
    'The tool has changed. Its data was translated to the definition that you saw, but text that is no JSON was not.',
  )
}
