import { useEffect, useEffectEvent, useId, useState, type ReactNode } from 'react'
import { Link, useFilters } from '../router.tsx'

const TYPING_PAUSE_MS = 200

export const SINCE = { '15m': 'last 15 minutes', '1h': 'last hour', '24h': 'last 24 hours', '7d': 'last 7 days' }

/** What is typed, once the typing has paused. */
export function useSettled<Typed>(typed: Typed): Typed {
  const [settled, setSettled] = useState(typed)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(typed), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed])
  return settled
}

export function FilterBar({ children, clears }: { children: ReactNode; clears?: boolean }): ReactNode {
  const { values } = useFilters()
  return (
    <div className="filters" role="search">
      {children}
      {clears && Object.keys(values).some((name) => name !== 'cursor') && <Link href={location.pathname}>Clear</Link>}
    </div>
  )
}

interface TextProps {
  readonly name: string
  readonly label: string
  readonly placeholder?: string
  readonly wide?: boolean
  readonly suggestions?: readonly string[]
}

export function TextFilter({ name, label, placeholder, wide, suggestions }: TextProps): ReactNode {
  const { values, set } = useFilters()
  const list = useId()
  // Only what has not reached the address yet, so that Back and links show through.
  const [typed, setTyped] = useState<string>()
  const commit = useEffectEvent((text: string) => {
    set({ [name]: text })
    setTyped(undefined)
  })
  useEffect(() => {
    if (typed === undefined) return undefined
    const timer = setTimeout(() => commit(typed), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed])
  return (
    <label className={wide ? 'filter wide' : 'filter'}>
      <span>{label}</span>
      <input
        value={typed ?? values[name] ?? ''}
        onChange={({ target }) => setTyped(target.value)}
        placeholder={placeholder}
        list={suggestions && list}
        spellCheck={false}
        autoComplete="off"
      />
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </label>
  )
}

interface ChoiceProps {
  readonly name: string
  readonly label: string
  readonly options: readonly string[] | Readonly<Record<string, string>>
  /** What holds while the address says nothing. Without it there is the choice `none`. */
  readonly preset?: string
  readonly none?: string
}

export function ChoiceFilter({ name, label, options, preset, none = 'any' }: ChoiceProps): ReactNode {
  const { values, set } = useFilters()
  const chosen = values[name] ?? preset ?? ''
  const choices = new Map<string, string>(
    Array.isArray(options) ? options.map((each: string) => [each, each]) : Object.entries(options),
  )
  if (chosen && !choices.has(chosen)) choices.set(chosen, chosen)
  return (
    <label className="filter">
      <span>{label}</span>
      <select aria-label={label} value={chosen} onChange={({ target }) => set({ [name]: target.value })}>
        {preset === undefined && <option value="">{none}</option>}
        {[...choices].map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  )
}
