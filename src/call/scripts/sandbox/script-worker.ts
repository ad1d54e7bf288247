// The thread in which scripts run, one at a time, so that none holds up the main thread.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { getPriority, setPriority } from 'node:os'
import { parentPort } from 'node:worker_threads'
import { Machine } from './machine.ts'
import type { Message } from './protocol.ts'

// Node's types leave this global to the DOM's.
declare const WebAssembly: { Module: new (bytes: Uint8Array) => object }

const GIVES_WAY_AFTER_MS = 500
const LARGE_BYTES = 32 * 2 ** 20

const wasm = new WebAssembly.Module(readFileSync(createRequire(import.meta.url).resolve('quickjs-wasi/quickjs.wasm')))
let hasGivenWay = false
let machine = Machine.create(wasm, giveWay)

/** A script that computes for long leaves the processors to other callers. Only Linux has a priority for each thread. */
function giveWay(computedMs: number): void {
  if (hasGivenWay || computedMs < GIVES_WAY_AFTER_MS || process.platform !== 'linux') return
  hasGivenWay = true
  setPriority(Math.min(19, getPriority() + 10))
}

async function answer(message: Message | 'prepare'): Promise<void> {
  if (message === 'prepare') {
    machine = Machine.create(wasm, giveWay)
    return
  }
  const ready = await machine
  const step = ready.advance(message)
  step.isSpent = hasGivenWay || ready.memoryBytes > LARGE_BYTES
  parentPort!.postMessage(step)
}

parentPort!.on('message', (message: Message | 'prepare') => void answer(message))
