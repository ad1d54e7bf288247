import type { ReactNode } from 'react'
import { useApi } from '../api.ts'
import { roughly } from '../format.ts'
import { useWaitingCount } from '../pages/approvals.tsx'
import { hrefOf, Link, usePath } from '../router.tsx'
import { signOut } from '../session.ts'
import { useStore } from '../store.ts'
import { chosenTheme } from '../theme.ts'
import { State } from '../ui/state.tsx'
import { overlay } from './keyboard.tsx'
import { PAGES } from './pages.ts'
import { Wordmark } from './wordmark.tsx'

export function Sidebar(): ReactNode {
  const [current] = usePath()
  const { data: status, error } = useApi('GET /v1/status', {})
  const me = useApi('GET /v1/me', {}).data
  const theme = useStore(chosenTheme)
  const counts: Record<string, number | undefined> = {
    tools: status?.tools,
    consumers: status?.consumers,
    approvals: useWaitingCount(),
    sources: status?.sources.length,
  }
  return (
    <aside className="sidebar">
      <Wordmark />
      <button className="jump" onClick={() => overlay.set('jump')}>
        Go to… <kbd>{navigator.userAgent.includes('Mac') ? '⌘K' : 'Ctrl K'}</kbd>
      </button>
      <nav aria-label="Console">
        {PAGES.map(({ path, label }) => (
          <Link key={path} href={hrefOf(path)} aria-current={path === current && 'page'}>
            {label}
            <span aria-hidden={path !== 'approvals'}>{counts[path] ? roughly(counts[path]) : undefined}</span>
          </Link>
        ))}
      </nav>
      <footer>
        {error ? <State is="down">no answer</State> : status && <State is={status.state} />}
        {me && (
          <p>
            <span className="name">{me.name}</span>
            {me.name !== me.role && <span className="muted"> · {me.role}</span>}
            {me.role === 'viewer' && <span className="muted"> · read only</span>}
          </p>
        )}
        <select aria-label="Theme" value={theme ?? ''} onChange={({ target }) => chosenTheme.set(target.value || null)}>
          <option value="">System theme</option>
          <option value="light">Light theme</option>
          <option value="dark">Dark theme</option>
        </select>
        <button onClick={() => overlay.set('keys')}>Keyboard shortcuts</button>
        <button onClick={() => void signOut()}>Sign out</button>
      </footer>
    </aside>
  )
}
