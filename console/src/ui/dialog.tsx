import { useEffect, useId, useRef, useState, type ComponentProps, type ReactNode } from 'react'
import { useChange } from '../api.ts'
import { createStore } from '../store.ts'
import { Problem } from './loaded.tsx'

/** What was just done, which the shell shows for a moment and a screen reader says. */
export const announcement = createStore<string | undefined>(undefined)

interface DialogProps {
  readonly title: string
  readonly onClose: () => void
  readonly children: ReactNode
}

/** The browser's own modal dialog, which holds the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  const id = useId()
  const dialog = useRef<HTMLDialogElement>(null)
  const [opener] = useState(document.activeElement as HTMLElement | null)
  useEffect(() => {
    dialog.current?.showModal()
    dialog.current?.querySelector<HTMLElement>('[name=reason]')?.focus({ preventScroll: true })
    return () => {
      if (document.activeElement === document.body) opener?.focus({ preventScroll: true })
    }
  }, [opener])
  return (
    <dialog ref={dialog} aria-labelledby={id} closedby="any" onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
      <button className="plain close" aria-label="Close" onClick={onClose}>
        <kbd>Esc</kbd>
      </button>
    </dialog>
  )
}

interface ConfirmProps extends DialogProps {
  readonly verb: string
  /** Announced on success. */
  readonly done: string
  readonly danger?: boolean
  /** False until the impact is known and accepted. */
  readonly ready?: boolean
  readonly reason?: 'optional' | 'required' | 'none'
  readonly run: (reason: string | undefined) => Promise<unknown>
}

/** Every change goes through here: its impact first, then a reason for the audit trail. */
export function Confirm(props: ConfirmProps): ReactNode {
  const { title, verb, done, danger, ready = true, reason: asks = 'optional', run, onClose, children } = props
  const [reason, setReason] = useState('')
  const change = useChange(async () => {
    await run(reason.trim() || undefined)
    announcement.set(done)
    onClose()
  })
  const mayRun = ready && !change.isPending
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          if (mayRun) change.mutate()
        }}
      >
        {children}
        {asks !== 'none' && (
          <Field
            label="Reason"
            name="reason"
            placeholder="For the audit trail"
            required={asks === 'required'}
            maxLength={1000}
            value={reason}
            onText={setReason}
          />
        )}
        {change.error && <Problem error={change.error} />}
        <footer className="row end">
          <button type="button" onClick={onClose}>
            Back
          </button>
          <button className={danger ? 'primary danger' : 'primary'} disabled={!mayRun}>
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  )
}

type FieldProps = ComponentProps<'input'> & { readonly label: string; readonly onText: (text: string) => void }

export function Field({ label, onText, ...rest }: FieldProps): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <input autoComplete="off" {...rest} onChange={({ target }) => onText(target.value)} />
    </label>
  )
}

export function Check(props: { checked: boolean; onCheck: (on: boolean) => void; children: ReactNode }): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" checked={props.checked} onChange={({ target }) => props.onCheck(target.checked)} />
      {props.children}
    </label>
  )
}
