import type { JsonObject } from './json.ts'
import type { CallCode } from './tool.ts'

/** A call that cannot go on until a person has done something, such as answer a tool's question. */
export class Suspension {
  /** With `message`, how the call ends if its client cannot be asked anything. */
  readonly code: CallCode
  readonly message: string
  /** What the client is to be asked, in the terms of its own protocol. The pipeline does not read it. */
  readonly prompt: JsonObject

  constructor(code: CallCode, message: string, prompt: JsonObject) {
    this.code = code
    this.message = message
    this.prompt = prompt
  }
}
