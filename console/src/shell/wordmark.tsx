import type { ReactNode } from 'react'

export function Wordmark(): ReactNode {
  return (
    <div className="wordmark">
      <svg viewBox="0 0 16 16" aria-hidden>
        <rect width="16" height="16" rx="3" />
        <path d="M4 4v4M8 4v8M12 4v6" />
      </svg>
      toolcrib
    </div>
  )
}
