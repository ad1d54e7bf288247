import { useEffect, useEffectEvent, useId, useState, type KeyboardEvent, type ReactNode } from 'react'
import { useApi } from '../api.ts'
import { hrefOf, navigate } from '../router.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { useSettled } from '../ui/filters.tsx'
import { Problem } from '../ui/loaded.tsx'
import { PAGES } from './pages.ts'

export function Jump({ onClose }: { onClose: () => void }): ReactNode {
  const id = useId()
  const [text, setText] = useState('')
  const [position, setPosition] = useState(0)
  const query = useSettled(text.trim())
  const tools = useApi('GET /v1/tools', query ? { query, limit: 8 } : undefined)
  const isAnswered = query === text.trim() && !tools.isLoading
  // Enter may come before the tools that fit the text do, and then waits for them.
  const [isEntered, setEntered] = useState(false)
  const consumers = useApi('GET /v1/consumers', { limit: 1000 }).data?.items ?? []

  const fits = (name: string): boolean => name.toLowerCase().includes(text.trim().toLowerCase())
  const places = [
    ...PAGES.filter(({ label }) => fits(label)).map(({ label, path }) => ({ label, kind: 'page', href: hrefOf(path) })),
    ...consumers
      .filter(({ name }) => text && fits(name))
      .slice(0, 4)
      .map(({ name }) => ({ label: name, kind: 'consumer', href: hrefOf('consumers', name) })),
    ...((isAnswered && tools.data?.items) || []).map(({ id: tool }) => ({
      label: tool,
      kind: 'tool',
      href: hrefOf('tools', tool),
    })),
  ]
  const active = Math.max(0, Math.min(position, places.length - 1))

  function open(href: string | undefined): void {
    if (!href) return
    onClose()
    navigate(href)
  }

  const first = places[0]?.href
  const openFirst = useEffectEvent(() => open(first))
  useEffect(() => {
    if (isEntered && first) openFirst()
  }, [isEntered, first])

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Enter' && !first) setEntered(true)
    else if (event.key === 'Enter') open(places[active]?.href)
    else if (event.key === 'ArrowDown') setPosition(active + 1)
    else if (event.key === 'ArrowUp') setPosition(Math.max(0, active - 1))
    else return
    event.preventDefault()
  }

  return (
    <Dialog title="Go to" onClose={onClose}>
      <input
        role="combobox"
        aria-label="A page, a consumer or a tool"
        aria-expanded
        aria-controls={id}
        aria-activedescendant={`${id}-${active}`}
        placeholder="A page, a consumer, or a tool by name or by what it does"
        value={text}
        onChange={({ target }) => {
          setText(target.value)
          setPosition(0)
          setEntered(false)
        }}
        onKeyDown={onKeyDown}
      />
      {tools.error && <Problem error={tools.error} />}
      <ul id={id} className="places" role="listbox" aria-label="Places">
        {places.map(({ label, kind, href }, index) => (
          <li
            key={href}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === active}
            onClick={() => open(href)}
          >
            <span className={kind === 'page' ? undefined : 'name'}>{label}</span>
            <span className="muted">{kind}</span>
          </li>
        ))}
      </ul>
      {places.length === 0 && <p className="muted">{isAnswered ? 'Nothing fits.' : 'Searching…'}</p>}
    </Dialog>
  )
}
