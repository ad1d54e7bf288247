import type { ApprovalNotice } from '../base/approval.ts'
import { parseJson, type JsonObject } from '../base/json.ts'
import type { Effect } from '../base/tool.ts'
import type { TaskState } from './loaded-tools.ts'

/** A model's call that has not run, because a person must approve it first. */
export interface WaitingCall extends ApprovalNotice {
  /** The model's id for the call, and the name that it called. */
  readonly callId?: string
  readonly name: string
  readonly tool: { readonly id: string; readonly version: string; readonly effect: Effect }
  /** As the model sent them. */
  readonly arguments: JsonObject
}

export function waitingIn({ waiting = [] }: Pick<TaskState, 'waiting'>): WaitingCall[] {
  return waiting.map(({ approval, by, url, callId, name, tool, arguments: text }) => {
    return { approval, by, url, callId, name, tool: { ...tool }, arguments: parseJson(text) as JsonObject }
  })
}

/** The waiting calls as the provider gave them, to run them again. */
export function itemsIn({ waiting = [] }: Pick<TaskState, 'waiting'>): unknown[] {
  return waiting.map(({ item }) => parseJson(item))
}
