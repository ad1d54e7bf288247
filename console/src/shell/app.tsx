import { Component, useEffect, useRef, type ReactNode } from 'react'
import { messageOf } from '../../../src/base/errors.ts'
import { queryClient, useApi } from '../api.ts'
import { announcement, failure } from '../messages.ts'
import { usePath } from '../router.tsx'
import { session, signingIn } from '../session.ts'
import { useStore } from '../store.ts'
import { Empty, Notice } from '../ui/loaded.tsx'
import { Page } from '../ui/page.tsx'
import { Keyboard } from './keyboard.tsx'
import { PAGES } from './pages.ts'
import { Sidebar } from './sidebar.tsx'
import { SignIn } from './sign-in.tsx'

const PULSE_MS = 3000
const ANNOUNCE_MS = 5000

export function App(): ReactNode {
  const token = useStore(session)
  const isSigningIn = useStore(signingIn)
  return token && !isSigningIn ? <Shell key={token} /> : <SignIn />
}

function Shell(): ReactNode {
  const [path, name] = usePath()
  const status = useApi('GET /v1/status', {}, { every: PULSE_MS })
  useRevision(status.data?.revision)
  useFocusAfterMove(`${path}/${name}`)
  return (
    <div className="shell">
      <button className="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to the page
      </button>
      <Sidebar />
      <main tabIndex={-1}>
        {status.error && status.data && (
          <Notice tone="wait">The server does not answer, so this page may be out of date. Still trying.</Notice>
        )}
        <Failure />
        <Boundary key={`${path}/${name}`}>
          <Routed path={path} name={name} />
        </Boundary>
      </main>
      <Keyboard />
      <Announcer />
    </div>
  )
}

function Routed({ path, name }: { path: string; name?: string }): ReactNode {
  const { List, Item } = PAGES.find((page) => page.path === path) ?? {}
  if (name === undefined && List) return <List />
  if (name !== undefined && Item) return <Item name={name} />
  return (
    <Page title="Not found">
      <Empty title="The console has no such page." />
    </Page>
  )
}

/** Whoever changes the registry, on any node, what is shown follows. The scorecard is costly and has its own pace. */
function useRevision(revision: number | undefined): void {
  const seen = useRef(revision)
  useEffect(() => {
    if (seen.current !== undefined && seen.current !== revision) {
      const follows = (route: unknown): boolean => route !== 'GET /v1/status' && route !== 'GET /v1/scorecard'
      void queryClient.invalidateQueries({ predicate: ({ queryKey }) => follows(queryKey[0]) })
    }
    seen.current = revision
  }, [revision])
}

/** A link that goes with its page takes the focus along, and Tab would then start again from the sidebar. */
function useFocusAfterMove(place: string): void {
  const before = useRef(place)
  useEffect(() => {
    if (before.current !== place && document.activeElement === document.body)
      document.querySelector('main')?.focus({ preventScroll: true })
    before.current = place
  }, [place])
}

function Failure(): ReactNode {
  const text = useStore(failure)
  const dismiss = <button onClick={() => failure.set(undefined)}>Dismiss</button>
  return (
    text && (
      <div className="failure">
        <Notice tone="bad" action={dismiss}>
          {text}
        </Notice>
      </div>
    )
  )
}

function Announcer(): ReactNode {
  const text = useStore(announcement)
  useEffect(() => {
    const timer = setTimeout(() => announcement.set(undefined), ANNOUNCE_MS)
    return () => clearTimeout(timer)
  }, [text])
  return <output className="announcer">{text}</output>
}

/** A page that fails leaves the rest of the console working. */
class Boundary extends Component<{ children: ReactNode }, { message?: string }> {
  override state: { message?: string } = {}

  static getDerivedStateFromError(error: unknown): { message: string } {
    return { message: messageOf(error) }
  }

  override render(): ReactNode {
    const { message } = this.state
    return message === undefined ? this.props.children : <Notice tone="bad">This page failed: {message}</Notice>
  }
}
