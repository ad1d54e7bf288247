import { createStore } from './store.ts'

/** What was just done, which the shell shows for a moment and a screen reader says. */
export const announcement = createStore<string | undefined>(undefined)

/** What went wrong where no dialog or page is left to say so. The shell shows it until it is dismissed. */
export const failure = createStore<string | undefined>(undefined)
