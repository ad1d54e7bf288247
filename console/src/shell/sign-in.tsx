import { useState, type ReactNode } from 'react'
import { signIn, signingIn, signInProblem } from '../session.ts'
import { useStore } from '../store.ts'
import { Field } from '../ui/dialog.tsx'
import { Notice } from '../ui/loaded.tsx'
import { Wordmark } from './wordmark.tsx'

export function SignIn(): ReactNode {
  const [token, setToken] = useState('')
  const isBusy = useStore(signingIn)
  const problem = useStore(signInProblem)
  return (
    <main className="sign-in">
      <title>Sign in · toolcrib</title>
      <Wordmark />
      <form
        onSubmit={(event) => {
          event.preventDefault()
          void signIn(token.trim(), 'This token is unknown, expired or revoked.')
        }}
      >
        <h1>Sign in</h1>
        <p className="muted">
          Run <code>toolcrib console</code> and open the link that it prints, or paste an operator’s token.
        </p>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <Field
          label="Token"
          type="password"
          required
          autoFocus
          pattern="\s*[!-~]+\s*"
          title="A token is one word of ASCII characters."
          value={token}
          onText={setToken}
        />
        <button className="primary" disabled={isBusy}>
          {isBusy ? 'Signing in…' : 'Sign in'}
        </button>
      </form>
      <p className="muted small">The browser keeps a session for 12 hours, and never the token.</p>
    </main>
  )
}
