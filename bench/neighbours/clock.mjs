// Preloaded into the server, so that a case need not wait for minutes: SIGUSR2 moves its date forward by 59 minutes.
const now = Date.now
let aheadMs = 0
Date.now = () => now() + aheadMs
process.on('SIGUSR2', () => (aheadMs += 59 * 60_000))
