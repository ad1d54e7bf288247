import { messageOf, ToolcribError } from '../../base/errors.ts'
import { parseJson } from '../../base/json.ts'
import type { Outcome } from '../action.ts'
import { badUsage } from '../bad-usage.ts'
import { type ConnectionOptions, withRegistry } from '../connection.ts'
import { jsonText, oneLine, plain, table, warn } from '../output.ts'

export async function search(
  words: string[],
  options: ConnectionOptions & { category?: string; limit?: number },
): Promise<Outcome> {
  const { category, limit } = options
  if (words.length === 0 && !category) throw badUsage('Give a query, or --category.')
  const data = await withRegistry(options, (api) => api('POST /v1/search', { query: words.join(' '), category, limit }))
  const rows = data.tools.map(({ id, version, effect, description }) => [id, version, effect, oneLine(description, 70)])
  const found = rows.length > 0 ? table(rows, ['TOOL', 'VERSION', 'EFFECT', 'DESCRIPTION']) : ''
  return { data, text: [found, plain(data.gap ?? '')].filter(Boolean).join('\n\n'), failed: rows.length === 0 }
}

export async function resolveTool(reference: string, options: ConnectionOptions): Promise<Outcome> {
  const data = await withRegistry(options, (api) => api('POST /v1/resolve', { tool: reference })).catch(
    (error: unknown) => {
      // That the caller gets nothing is the answer to the question, not a fault in asking it.
      throw error instanceof ToolcribError && error.kind === 'not-found'
        ? new ToolcribError('refused', error.code, error.message)
        : error
    },
  )
  const notes = [data.reason, data.servedBy && `served by ${data.servedBy}`, data.deprecation && 'deprecated']
  return { data, text: oneLine(`${data.id}@${data.version} (${notes.filter(Boolean).join(', ')})`) }
}

export async function explainTool(tool: string, options: ConnectionOptions & { proven?: boolean }): Promise<Outcome> {
  // The caller goes in the body, so that one who would be refused can be asked about.
  const { consumer, tokenId, subject, stage, tags, proven, ...place } = options
  const input = { tool, consumer, tokenId, subject, stage, tags, proven }
  const data = await withRegistry(place, (api) => api('POST /v1/explain', input))
  const steps = data.steps.map(({ step, ok, message }) => [
    { text: step, style: ok ? 'green' : 'red' } as const,
    message,
  ])
  const versions = data.versions.map(({ version, outcome, message }) => [version, outcome, message])
  const head = oneLine(
    data.version
      ? `${data.tool}@${data.version} (${[data.reason, data.served].filter(Boolean).join(', ')})`
      : `${data.tool}: nothing (${data.reason})`,
  )
  return { data, text: [head, table(steps), table(versions)].filter(Boolean).join('\n\n') }
}

export async function call(reference: string, options: ConnectionOptions & { args?: string }): Promise<Outcome> {
  const target = reference.includes('#')
    ? { handle: reference }
    : reference.includes('.')
      ? { tool: reference }
      : { name: reference }
  const request = { ...target, arguments: readArguments(options.args) }
  const { result, code } = await withRegistry(options, (api) => api('POST /v1/calls', request))
  const blocks = result.content.map(({ type, text }) => (text === undefined ? `[${oneLine(type)}]` : plain(text)))
  const text =
    blocks.length > 0 || result.structuredContent === undefined ? blocks.join('\n') : jsonText(result.structuredContent)
  // The refusal is worded for a model, which has search_tools.
  if (code === 'unknown_tool') warn('"toolcrib list" shows the ids, which start with their namespace.')
  return { data: result, text, failed: code !== undefined }
}

function readArguments(text = '{}'): unknown {
  try {
    return parseJson(text)
  } catch (cause) {
    const message = `--args is not valid JSON (${messageOf(cause)}). Quote it for the shell: --args '{"key":"value"}'.`
    throw badUsage(message)
  }
}
