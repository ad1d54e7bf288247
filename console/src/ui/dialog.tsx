import { useEffect, useId, useRef, useState, type ComponentProps, type ReactNode } from 'react'
import { messageOf } from '../../../src/base/errors.ts'
import { useChange } from '../api.ts'
import { announcement, failure } from '../messages.ts'
import { Problem } from './loaded.tsx'

interface DialogProps {
  readonly title: string
  readonly onClose: () => void
  readonly children: ReactNode
}

/**
 * The browser's own modal dialog, which holds the focus, closes on Escape and gives the focus back.
 * A click outside closes it too, unless it holds what a person has typed.
 */
export function Dialog({ title, onClose, holdsInput, children }: DialogProps & { holdsInput?: boolean }): ReactNode {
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
    <dialog ref={dialog} aria-labelledby={id} closedby={holdsInput ? 'closerequest' : 'any'} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
      <button className="plain close" aria-label="Close" onClick={onClose}>
        <kbd>Esc</kbd>
      </button>
    </dialog>
  )
}

interface ConfirmProps<Result> extends DialogProps {
  readonly verb: string
  /** Announced on success. */
  readonly done: string | ((result: Result) => string)
  readonly danger?: boolean
  /** False until the impact is known and accepted. */
  readonly ready?: boolean
  readonly reason?: 'optional' | 'required' | 'none'
  readonly run: (reason: string | undefined) => Promise<Result>
}

/** Every change goes through here: its impact first, then a reason for the audit trail. */
export function Confirm<Result>(props: ConfirmProps<Result>): ReactNode {
  const { title, verb, done, danger, ready = true, reason: asks = 'optional', run, onClose, children } = props
  const [reason, setReason] = useState('')
  const isOpen = useRef(true)
  useEffect(() => () => void (isOpen.current = false), [])
  const change = useChange(async () => {
    try {
      const result = await run(reason.trim() || undefined)
      announcement.set(typeof done === 'string' ? done : done(result))
    } catch (error) {
      if (!isOpen.current) failure.set(`${title}: ${messageOf(error)}`)
      throw error
    }
    if (isOpen.current) onClose()
    isOpen.current = false
  })
  const mayRun = ready && !change.isPending
  return (
    <Dialog holdsInput title={title} onClose={onClose}>
      <form
        // An Enter that is held down has opened this dialog, and must not confirm it too.
        onKeyDown={(event) => event.key === 'Enter' && event.repeat && event.preventDefault()}
        onSubmit={(event) => {
          event.preventDefault()
          if (mayRun && isOpen.current) change.mutate()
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
