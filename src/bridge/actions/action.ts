import type { Schema } from '../../schema/keywords.ts'
import type { Edit, Path } from '../path.ts'
import type { Slot } from '../slots.ts'

/** What a step does at one path, to values and to schemas alike. A step comes to one action, or to a few. */
export interface Action {
  readonly path: Path
  /** Throws `Unfit` for a value that it cannot translate. */
  readonly edit: Edit
  /** A slot that holds all that `edit` can make of the values in the given one. */
  image(slot: Slot): Slot
  /** A guess at what `edit` made this value from. It serves to trace a witness back, and is then checked. */
  readonly undo: Edit
  /** The values for which `edit` throws, if there are any. */
  readonly failsOn?: Schema
  /** Of those, the values for which it would have to overwrite something, the plainest case first. */
  readonly overwrites?: readonly Schema[]
}

/** Thrown by an edit. Its message follows the name of the step: "cannot scale a string". */
export class Unfit extends Error {}

/** The edited value, or undefined where the edit fails. */
export function attempt(edit: Edit, value: unknown): unknown {
  try {
    return edit(value)
  } catch (error) {
    if (error instanceof Unfit) return undefined
    throw error
  }
}
