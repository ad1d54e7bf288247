import { messageOf, ToolcribError } from '../../src/base/errors.ts'
import { createApi } from '../../src/client/api.ts'
import { failure } from './messages.ts'
import { ROOT } from './root.ts'
import { createStore, savedStore } from './store.ts'

/** The session's token, apart from that of any other server on this host. What was traded for it is kept nowhere. */
export const session = savedStore(`session${ROOT.pathname}`)
export const signingIn = createStore(false)
/** Why the operator is looking at the sign-in page. */
export const signInProblem = createStore<string | undefined>(undefined)

export async function signIn(token: string, whenRefused: string): Promise<void> {
  signingIn.set(true)
  try {
    const replaced = session.get()
    session.set((await createApi({ url: ROOT.href, token })('POST /v1/session', {})).token)
    signInProblem.set(undefined)
    failure.set(undefined)
    if (replaced) await endSession(replaced, 'The session that this one replaces could not be ended.')
  } catch (error) {
    const problem = isUnauthenticated(error) ? whenRefused : messageOf(error)
    if (session.get()) failure.set(`You are still signed in as before. ${problem}`)
    else signInProblem.set(problem)
  } finally {
    signingIn.set(false)
  }
}

/** The browser forgets a session only when the server has, so that signing out never just seems to work. */
export async function signOut(): Promise<void> {
  if (await endSession(session.get() ?? '', 'You are still signed in.')) session.set(null)
}

async function endSession(token: string, whenFailed: string): Promise<boolean> {
  try {
    await createApi({ url: ROOT.href, token })('DELETE /v1/session', {})
  } catch (error) {
    if (isUnauthenticated(error)) return true
    failure.set(`${whenFailed} ${messageOf(error)}`)
    return false
  }
  return true
}

export function followSignInLinks(): void {
  const follow = (): void => {
    const code = new URLSearchParams(location.hash.slice(1)).get('code')
    if (!code) return
    history.replaceState(null, '', location.pathname + location.search)
    void signIn(code, 'This link has been used or has expired. Run “toolcrib console” for a new one.')
  }
  addEventListener('hashchange', follow)
  follow()
}

export function isUnauthenticated(error: unknown): boolean {
  return error instanceof ToolcribError && error.kind === 'unauthenticated'
}
