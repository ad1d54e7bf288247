/**
 * Runs inside the sandbox before each script, and gives it `tools` and `console`. Only texts pass through `tell`, and
 * the script could send any of them itself, so nothing here is trusted.
 */
export const PRELUDE = String.raw`(tell => {
  const { parse, stringify } = JSON
  const waiting = new Map()
  let calls = 0

  const write = value => {
    let hasBigInts = false
    const json = stringify(value, (_, each) => {
      if (typeof each === 'bigint') return (hasBigInts = true), '\0bigint:' + each
      if (typeof each !== 'object') return each
      if (each instanceof Set) return [...each]
      if (each instanceof Map) return Object.fromEntries(each)
      if (each instanceof Error) return { code: each.code, message: each.message }
      if (each instanceof Promise) throw new TypeError('A promise is no data. Await it first.')
      return each
    }) ?? 'null'
    return hasBigInts ? json.replace(/"\\u0000bigint:(-?\d+)"/g, '$1') : json
  }
  const exactly = (_, value, { source }) =>
    typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value

  const call = name => (args = {}) => {
    // Made here, so that it has the line of the call.
    const error = new Error()
    tell('call', name, write(args))
    const promise = new Promise((resolve, reject) => waiting.set(calls++, { resolve, reject, error }))
    // If nothing waits for this call, its failure cuts no code short, and the answer counts it.
    promise.catch(() => {})
    return promise
  }
  globalThis.tools = new Proxy({}, {
    get: (_, name) => typeof name === 'string' && name !== 'then' && name !== 'toJSON' ? call(name) : undefined,
  })
  const show = value => {
    try { return typeof value === 'object' ? write(value) : String(value) } catch { return String(value) }
  }
  const log = (...values) => tell('log', values.map(show).join(' '), '')
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, table: log, dir: log }

  const fail = (error, kind = 'failure') => error instanceof Error
    ? tell(kind, (error.code ?? error.name) + ': ' + error.message, String(error.stack))
    : tell(kind, 'It threw ' + show(error), '')
  return {
    start(script, seed) {
      // SplitMix64. A replay gets the same seed, and so the same numbers.
      let state = BigInt(seed)
      const mix = (bits, shift, by) => BigInt.asUintN(64, (bits ^ (bits >> shift)) * by)
      Math.random = () => {
        state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n)
        const bits = mix(mix(mix(state, 30n, 0xbf58476d1ce4e5b9n), 27n, 0x94d049bb133111ebn), 31n, 1n)
        return Number(bits >> 11n) / 2 ** 53
      }
      script().then(value => tell('returned', write(value), '')).catch(fail)
    },
    uncaught: error => fail(error, 'uncaught'),
    answer(id, text, code, hasBigInts) {
      const { resolve, reject, error } = waiting.get(id)
      waiting.delete(id)
      if (code) reject(Object.assign(error, { message: text, code }))
      else resolve(hasBigInts ? parse(text, exactly) : parse(text))
    },
  }
})`
