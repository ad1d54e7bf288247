import type { ReactNode } from 'react'

/** The console's only colours. Each has a shape of its own too. */
export type Tone = 'good' | 'live' | 'wait' | 'bad' | 'idle'

const WORDS: Readonly<Record<Tone, readonly string[]>> = {
  good: [
    'ok',
    'up',
    'released',
    'compatible',
    'accepted',
    'bridged',
    'pass',
    'passed',
    'promoted',
    'active',
    'chosen',
    'ready',
  ],
  live: ['candidate', 'running', 'current', 'starting'],
  wait: ['held', 'paused', 'deprecated', 'unknown', 'wait', 'degraded', 'needs-login', 'drifted', 'partly-served'],
  bad: ['breaking', 'down', 'fail', 'failed', 'failing', 'rolled-back', 'revoked', 'blocked', 'absent'],
  idle: [],
}

export function toneOf(state: string): Tone {
  return (Object.keys(WORDS) as Tone[]).find((tone) => WORDS[tone].includes(state)) ?? 'idle'
}

interface Props {
  readonly is: string
  readonly tone?: Tone
  readonly children?: ReactNode
}

/** A state in the API's own word, so that the console, the CLI and the log agree. */
export function State({ is, tone = toneOf(is), children }: Props): ReactNode {
  return <span className={`state ${tone}`}>{children ?? is.replaceAll('-', ' ')}</span>
}

export function Effect({ is }: { is: string }): ReactNode {
  return <span className={`effect ${is}`}>{is}</span>
}
