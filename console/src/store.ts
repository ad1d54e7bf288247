import { useSyncExternalStore } from 'react'

export interface Store<Value> {
  readonly get: () => Value
  readonly set: (value: Value) => void
  readonly subscribe: (listener: () => void) => () => void
}

/** A value that lives outside React, and that components follow with `useStore`. */
export function createStore<Value>(value: Value): Store<Value> {
  const listeners = new Set<() => void>()
  return {
    get: () => value,
    set(next) {
      if (next === value) return
      value = next
      for (const listener of listeners) listener()
    },
    subscribe(listener) {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
  }
}

/** A text that outlives the page, and is the same in every tab. */
export function savedStore(name: string): Store<string | null> {
  const key = `toolcrib.${name}`
  const store = createStore(localStorage.getItem(key))
  addEventListener('storage', () => store.set(localStorage.getItem(key)))
  return {
    ...store,
    set(value) {
      if (value === null) localStorage.removeItem(key)
      else localStorage.setItem(key, value)
      store.set(value)
    },
  }
}

export function useStore<Value>({ subscribe, get }: Store<Value>): Value {
  return useSyncExternalStore(subscribe, get)
}
