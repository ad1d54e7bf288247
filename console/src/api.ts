import { keepPreviousData, QueryClient, skipToken, useMutation, useQuery } from '@tanstack/react-query'
import type { UseMutationResult, UseQueryResult } from '@tanstack/react-query'
import { useRef } from 'react'
import type { Statement } from '../../src/access/statement.ts'
import { ToolcribError } from '../../src/base/errors.ts'
import { createApi } from '../../src/client/api.ts'
import { statementHeaders } from '../../src/client/statement-headers.ts'
import type { ApiInput, ApiOutput, ApiRoute } from '../../src/operations/table.ts'
import { ROOT } from './root.ts'
import { isUnauthenticated, session, signInProblem } from './session.ts'

export type { ApiInput, ApiOutput }
export type ItemOf<Route extends ApiRoute> = ApiOutput<Route> extends { items: (infer Item)[] } ? Item : never

/** How soon a read that found no server is tried again. */
const RETRY_MS = 2000

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, where being offline means nothing.
    queries: { retry: false, staleTime: 2000, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
})

session.subscribe(() => queryClient.clear())

interface RequestOptions {
  /** The consumer to act as. */
  readonly as?: Statement
  readonly signal?: AbortSignal
}

export async function request<Route extends ApiRoute>(
  route: Route,
  input: ApiInput<Route>,
  { as = {}, signal }: RequestOptions = {},
): Promise<ApiOutput<Route>> {
  const token = session.get() ?? undefined
  try {
    return await createApi({ url: ROOT.href, token, headers: statementHeaders(as), signal })(route, input)
  } catch (error) {
    if (isUnauthenticated(error) && session.get() === token) {
      signInProblem.set('Your session has ended. Sign in again.')
      session.set(null)
    }
    throw error
  }
}

interface ReadOptions extends Pick<RequestOptions, 'as'> {
  /** Reads again after so many milliseconds, while the page is in view. */
  readonly every?: number | false
  /** Shows the last answer while another input loads. */
  readonly keep?: boolean
}

/** Reads an operation that changes nothing. With no input it waits. */
export function useApi<Route extends ApiRoute>(
  route: Route,
  input: ApiInput<Route> | undefined,
  { as, every, keep }: ReadOptions = {},
): UseQueryResult<ApiOutput<Route>> {
  return useQuery<ApiOutput<Route>>({
    queryKey: [route, input, as],
    queryFn: input ? ({ signal }) => request(route, input, { as, signal }) : skipToken,
    refetchInterval: ({ state }) => every || (isOutage(state.error) && RETRY_MS),
    // A dry run that is asked for again must not start from the answer of an earlier dialog.
    ...(route.startsWith('POST') && { gcTime: 0 }),
    placeholderData: keep && input ? keepPreviousData : undefined,
  })
}

function isOutage(error: unknown): boolean {
  return error instanceof ToolcribError && error.kind === 'unavailable'
}

/** Runs a change, one at a time, and then reads again all that is shown. */
export function useChange<Input = void, Output = unknown>(
  change: (input: Input) => Promise<Output>,
): Omit<UseMutationResult<Output, Error, Input>, 'mutate' | 'mutateAsync'> & { mutate: (input: Input) => void } {
  // `isPending` shows only at the next render, and a second click or Enter can come before that.
  const isRunning = useRef(false)
  const mutation = useMutation({
    mutationFn: change,
    onSettled() {
      isRunning.current = false
      void queryClient.invalidateQueries()
    },
  })
  return {
    ...mutation,
    mutate(input: Input) {
      if (isRunning.current) return
      isRunning.current = true
      mutation.mutate(input)
    },
  }
}
