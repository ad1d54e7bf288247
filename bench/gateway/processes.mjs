// Starts, measures and stops process trees. Linux only: everything comes from /proc.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync, readFileSync, readdirSync } from 'node:fs'
import { createServer } from 'node:net'
import { dirname, join } from 'node:path'

const MS_PER_TICK = 10
const running = new Set()

// A process can exit between being listed and being read.
function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8')
  } catch {
    return ''
  }
}

function readStat(pid) {
  const stat = readProc(pid, 'stat')
  const fields = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .map(Number)
  // User and system time, plus that of children already reaped.
  const ticks = fields[11] + fields[12] + fields[13] + fields[14]
  return { pid: Number(pid), parent: fields[1], cpuMs: ticks * MS_PER_TICK }
}

/** The process and all its descendants, each with CPU time so far and resident memory. */
export function processTree(rootPid) {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(readStat)
  const tree = all.filter(({ pid }) => pid === rootPid)
  for (const member of tree) tree.push(...all.filter(({ parent }) => parent === member.pid))
  return tree.map(({ pid, cpuMs }) => ({
    pid,
    cpuMs,
    script: readProc(pid, 'cmdline').split('\0')[1],
    rssMb: Number(/VmRSS:\s*(\d+)/.exec(readProc(pid, 'status'))?.[1] ?? 0) / 1024,
  }))
}

/** Runs Node, or another program, with a bare environment and `dir` as home, so no local setting or secret reaches it. */
export function startNode({ name, node, program = node, args, env, dir }) {
  const logFile = join(dir, `${name}.log`)
  const log = openSync(logFile, 'w')
  const child = spawn(program, args, {
    cwd: dir,
    env: { PATH: `${dirname(node)}:${process.env.PATH}`, HOME: dir, NODE_ENV: 'production', ...env },
    stdio: ['pipe', log, log],
  })
  closeSync(log)
  running.add(child)
  child.once('exit', () => running.delete(child))
  return {
    pid: child.pid,
    hasExited: () => child.exitCode !== null || child.signalCode !== null,
    logTail: () => readFileSync(logFile, 'utf8').slice(-1000).trim(),
  }
}

/** Kills what `startNode` started, and its descendants, by pid. Resolves once they have exited. */
export function stopAll() {
  const exits = [...running].map((child) => once(child, 'exit'))
  for (const { pid } of [...running].flatMap((child) => processTree(child.pid))) {
    try {
      process.kill(pid, 'SIGKILL')
    } catch (error) {
      if (error.code !== 'ESRCH') throw error
    }
  }
  return Promise.all(exits)
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}
