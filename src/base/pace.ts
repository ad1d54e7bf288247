import { setImmediate as yieldToCalls } from 'node:timers/promises'

const TURN_MS = 4

// One for all walks, so that many short ones in a row also give way.
let turnEnds = 0

/** Walks through many items in turns so short that calls are served in between. */
export async function forEachPaced<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  for (const item of items) {
    visit(item)
    if (performance.now() < turnEnds) continue
    await yieldToCalls()
    turnEnds = performance.now() + TURN_MS
  }
}
