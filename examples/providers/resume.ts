import type { CallIn, Crib, Task, TaskState } from 'toolcrib'

export function pause(task: Task, calls: CallIn<'openai-chat'>[]): string {
  return JSON.stringify({ state: task.save(), calls })
}

export function resume(crib: Crib, subject: string, saved: string) {
  const { state, calls } = JSON.parse(saved) as { state: TaskState; calls: CallIn<'openai-chat'>[] }
  const task = crib.task({ consumer: 'support', subject, state })
  return task.run(calls, { format: 'openai-chat' })
}
