import type { TaskState } from '../agent/loaded-tools.ts'
import { ToolcribError } from '../base/errors.ts'
import { copyJson, objectOf } from '../base/json.ts'

/** A task's state between requests. The server computes it, and this only joins the answers of requests that overlap. */
export class RemoteState {
  #current: TaskState

  constructor(saved: unknown = { tools: [], referenced: [] }) {
    const { tools, referenced } = objectOf(saved)
    if (!Array.isArray(tools) || !Array.isArray(referenced)) {
      const hint = typeof saved === 'string' ? ' It is text: pass it through JSON.parse first.' : ''
      throw new ToolcribError('invalid', 'invalid_state', `This state is not one that task.save() gave.${hint}`)
    }
    this.#current = copyJson(saved as TaskState)
  }

  get current(): TaskState {
    return this.#current
  }

  /** A turn decides what is shown. Tools that were found while it was under way wait for the next one. */
  takeTurn(sent: TaskState, answered: TaskState): void {
    this.#current = joined(answered, this.#current, sent)
  }

  /** A search or a call only adds tools, or marks them as used. */
  takeAdditions(sent: TaskState, answered: TaskState): void {
    this.#current = joined(this.#current, answered, sent)
  }
}

/** `base`, with what `other` has gained since it was `sent`. */
function joined(base: TaskState, other: TaskState, sent: TaskState): TaskState {
  const tools = new Map(base.tools.map((tool) => [tool.id, tool]))
  const before = new Map(sent.tools.map(({ id, used }) => [id, used]))
  for (const tool of other.tools) {
    if (before.get(tool.id) === tool.used) continue
    const known = tools.get(tool.id)
    tools.set(tool.id, known ? { ...known, used: Math.max(known.used, tool.used) } : { ...tool, shown: false })
  }
  const referenced = [...new Set([...base.referenced, ...other.referenced])]
  const waiting = joinedWaiting(base, other, sent)
  const needsReadResult = base.needsReadResult || other.needsReadResult
  return {
    tools: [...tools.values()],
    referenced,
    ...(needsReadResult && { needsReadResult }),
    ...(waiting.length > 0 && { waiting }),
  }
}

/** The calls that wait in `base`, less those that have ended in `other` since it was `sent`, and with its new ones. */
function joinedWaiting(
  ...states: [base: TaskState, other: TaskState, sent: TaskState]
): NonNullable<TaskState['waiting']> {
  const [base = [], other = [], sent = []] = states.map(({ waiting }) => waiting)
  const isIn =
    (list: typeof base) =>
    ({ approval }: (typeof base)[number]) =>
      list.some((each) => each.approval === approval)
  const added = other.filter((call) => !isIn(sent)(call) || !sent.some(({ item }) => item === call.item))
  return [...base.filter((call) => !isIn(added)(call) && (isIn(other)(call) || !isIn(sent)(call))), ...added]
}
