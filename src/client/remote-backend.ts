import type { Statement } from '../access/statement.ts'
import type { TaskBackend } from '../agent/backend.ts'
import { messageOf, ToolcribError } from '../base/errors.ts'
import { Refusal, refusedOutright } from '../call/refusal.ts'
import type { Api } from '../operations/table.ts'
import { tracing } from '../telemetry/tracing.ts'
import { createApi, type ApiOptions } from './api.ts'
import { statementHeaders } from './statement-headers.ts'

export function apiAs(options: ApiOptions, statement: Statement, signal?: AbortSignal): Api {
  return createApi({
    ...options,
    headers: { ...options.headers, ...statementHeaders(statement) },
    signal: signal ?? options.signal,
  })
}

export function remoteBackend(options: ApiOptions, statement: Statement): TaskBackend {
  const api = apiAs(options, statement)
  return {
    async search(request) {
      const { tools, gap } = await api('POST /v1/search', { ...request, definitions: true })
      const offers = tools.flatMap(({ id, version, name, handle, effect, definition }) =>
        definition ? [{ id, version, name, handle, effect, definition }] : [],
      )
      return { offers, gap }
    },
    load: ({ targets, patterns }) =>
      api('POST /v1/load', {
        patterns,
        targets: targets.map((target) => ('unloaded' in target ? { name: target.unloaded } : target)),
      }),
    async call({ target, arguments: args, id }, cancellation) {
      try {
        const named = 'id' in target ? { tool: target.id } : target
        const headers = { ...options.headers, ...(await tracing())?.activeTraceHeaders() }
        const { result, code, replacement } = await apiAs(
          { ...options, headers },
          statement,
          cancellation?.signal,
        )('POST /v1/calls', { ...named, arguments: args, id })
        return { result, code, offer: replacement }
      } catch (error) {
        // Every call gets a result, also one that never reached the pipeline.
        const refusal = cancellation?.reason
          ? new Refusal('cancelled', `The caller cancelled the call. ${UNCERTAIN}`)
          : refusalOf(error)
        return refusedOutright(refusal, id)
      }
    },
    atStage: (stage) => remoteBackend(options, { ...statement, stage }),
  }
}

const UNCERTAIN = 'It may have taken effect: check before you repeat it.'

function refusalOf(error: unknown): Refusal {
  const kind = error instanceof ToolcribError ? error.kind : 'unavailable'
  if (kind === 'forbidden' || kind === 'unauthenticated') return new Refusal('forbidden', messageOf(error))
  if (kind === 'invalid') return new Refusal('invalid_arguments', messageOf(error))
  return new Refusal('unavailable', `The tool gateway did not answer the call. ${UNCERTAIN}`)
}
