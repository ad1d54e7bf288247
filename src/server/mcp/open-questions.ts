import type { ServerResponse } from 'node:http'
import type { Cancellation } from '../../base/cancellation.ts'
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { SUSPENSION_MS } from '../../call/suspended-calls.ts'
import type { Notification } from '../../sources/source.ts'
import { sendMessage } from './reply.ts'

/** The requests that the thin path has sent to one session's client, which answers each in a POST of its own. */
export class OpenQuestions {
  readonly #waiting = new Map<unknown, (answer: JsonObject) => void>()
  #asked = 0

  /** Asks on the stream of the call that needs the answer. Rejects if the client answers with an error, or not at all. */
  ask(response: ServerResponse, question: Notification, cancellation: Cancellation): Promise<JsonObject> {
    // The SDK numbers its own requests in this session.
    const id = `question-${++this.#asked}`
    const giveUp = (message: string): void => {
      if (!this.#waiting.has(id)) return
      sendMessage(response, { method: 'notifications/cancelled', params: { requestId: id, reason: message } })
      this.answer({ id, error: { message } })
    }
    return new Promise((resolve, reject) => {
      const timer = setTimeout(giveUp, SUSPENSION_MS, 'There was no answer in time.')
      this.#waiting.set(id, ({ result, error }) => {
        clearTimeout(timer)
        this.#waiting.delete(id)
        if (isJsonObject(result)) resolve(result)
        else reject(new Error(String(objectOf(error).message)))
      })
      sendMessage(response, question, id)
      cancellation.onCancel(({ message }) => giveUp(message))
    })
  }

  answer(message: JsonObject): void {
    this.#waiting.get(message.id)?.(message)
  }
}
