import type { CallRecord } from '../../base/call-record.ts'
import { DAY_MS, roughly } from '../../base/duration.ts'
import type { Rollout, RolloutStep } from '../../registry/model.ts'
import { bucketOf } from '../../resolver/rollout-routing.ts'
import type { PastTraffic } from '../statistics/past-traffic.ts'
import type { StepJudgement, StepProgress } from '../statistics/verdict.ts'
import type { Member } from './audience.ts'

/** A step that takes longer than this is as good as one that never ends. */
export const LONGEST_STEP_MS = 30 * DAY_MS

/** Traffic has a daily rhythm, so less than this says too little to drop a step or to call one stalled. */
export const TELLING_SPAN_MS = DAY_MS

/** The candidate's expected calls in a step, for each millisecond. Undefined where past traffic says nothing. */
export function rateOf(
  step: RolloutStep,
  { spanMs, calls, sample }: PastTraffic,
  members: readonly Member[],
  salt: string,
): number | undefined {
  if (sample.length === 0 || step.kind === 'replay' || step.kind === 'hold') return undefined
  const byCaller = new Map(members.map((member) => [`${member.consumer} ${member.pair.candidate.tool}`, member]))
  const chanceOf = ({ consumer, tool, subject, tags }: CallRecord): number => {
    const member = byCaller.get(`${consumer} ${tool}`)
    if (!member) return 0
    if (step.kind !== 'ramp') return Number(step.kind === 'compare' ? member.onCanary : member.matches(tags))
    if (member.onCanary || !member.matches(tags)) return 0
    // A few users may all fall outside a percentage, so each one's own bucket is looked up.
    if (subject) return Number(bucketOf(salt, subject) < step.percent / 100)
    return member.compatible || step.percent === 100 ? step.percent / 100 : 0
  }
  const share = sample.reduce((sum, record) => sum + chanceOf(record), 0) / sample.length
  return (share * calls) / spanMs
}

/** Says so if a step that waits for calls will not end in any useful time. */
export function whyStalled(
  { state, entered, settings, id }: Rollout,
  { verdict, reason, calls }: StepJudgement & StepProgress,
  now: number,
): string | undefined {
  const age = now - entered
  if (state !== 'running' || verdict !== 'wait' || age < TELLING_SPAN_MS) return undefined
  const remaining = (age * (settings.minCalls - calls)) / calls
  if (remaining <= LONGEST_STEP_MS && age <= LONGEST_STEP_MS) return undefined
  const outlook = calls > 0 && remaining > 0 ? ` At this pace the step takes ${roughly(remaining)} more.` : ''
  return `Stalled for ${roughly(age)}. ${reason}${outlook} Run "toolcrib rollout promote ${id}", or cancel it and start again with higher percentages or a lower --min-calls.`
}
