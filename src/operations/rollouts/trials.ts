import * as z from 'zod'
import { referenceOf } from '../../registry/model.ts'
import { rolloutSpec } from '../../registry/specs/rollout.ts'
import { rehearse } from '../../rollout/control/drill.ts'
import { settingsOf } from '../../rollout/control/settings.ts'
import { chooseVersionPairs, refused, whyNoCopies } from '../../rollout/control/version-pairs.ts'
import { figuresOf, groupDifferences } from '../../rollout/report.ts'
import { conclude, judgeGates } from '../../rollout/statistics/verdict.ts'
import { replayRecordings } from '../../rollout/traffic/replay.ts'
import { UnstoredTrialLog } from '../../rollout/traffic/trial.ts'
import { MOST_RECORDINGS_PER_TOOL } from '../../store/recordings.ts'
import { operation } from '../operation.ts'
import { poolField, reasonField, targetField } from '../shapes.ts'
import { commit, versionsToChange } from '../writing.ts'
import { drillShape, replayShape } from './shapes.ts'

const MOST_PROBLEMS_LOGGED = 20

export const trialOperations = {
  'POST /v1/replay': operation({
    name: 'replay',
    summary: 'Run recorded calls against a version that is not released, and report. No caller is affected',
    role: 'publisher',
    input: rolloutSpec.pick({ gates: true, equality: true }).extend({
      target: targetField,
      pool: poolField,
      limit: z.int().min(1).max(MOST_RECORDINGS_PER_TOOL).default(200).describe('Calls for each tool, newest first.'),
    }),
    output: replayShape,
    async handler({ target, pool, limit, ...asked }, { core, operator, cancellation }) {
      const pairs = chooseVersionPairs(
        core.catalog,
        core.config,
        versionsToChange(core, core.catalog, operator, target),
        pool,
      )
      const notes = pairs.flatMap((pair) => whyNoCopies(core.catalog, pair) ?? [])
      if (notes.length === pairs.length) throw refused('no_traffic', `Nothing can be replayed: ${notes[0]}`)
      const settings = settingsOf(asked, core.config.config.rollouts)
      const log = new UnstoredTrialLog(core.gateway, core.rollouts.recorder, settings.equality)
      await core.rollouts.flush()
      const recorded = await replayRecordings(log, core.store.recordings, pairs, { limit, cancellation })
      if (recorded === 0)
        throw refused(
          'no_recordings',
          `No calls are recorded for ${target}. The "recording" section of the config switches that on.`,
        )

      const figures = figuresOf(log.tallies)
      const left = recorded - figures.candidate.calls
      if (left > 0) notes.push(`${left} recorded calls were refused now, by a constraint, a policy or a schema.`)
      const matchups = Object.entries(log.tallies).map(([tool, tally]) => ({ tool, tally }))
      const gates = judgeGates(matchups, settings, pairs.length)
      return {
        tools: pairs.map(({ baseline, candidate }) => ({
          tool: candidate.tool,
          baseline: baseline?.version,
          candidate: candidate.version,
        })),
        verdict: conclude(gates, left === recorded ? 'No call ran.' : undefined).verdict,
        recorded,
        figures,
        gates,
        differences: groupDifferences(log.tallies, [...log.examples.values()]),
        notes,
      }
    },
  }),

  'POST /v1/drill': operation({
    name: 'drill',
    summary: 'Rehearse a rollback without moving traffic, and record how it went',
    role: 'publisher',
    input: z.strictObject({ target: targetField, reason: reasonField }),
    output: drillShape,
    async handler({ target, reason }, { core, operator }) {
      const versions = versionsToChange(core, core.catalog, operator, target)
      await core.rollouts.flush()
      const { moves, probes, problems } = await rehearse(core, versions)
      if (moves.length === 0)
        throw refused(
          'no_consumer',
          `No consumer gets ${target}, so a rollback would move nobody. Drill a version that is in use.`,
        )
      await commit(core, operator, { reason }, (draft) => {
        for (const { tool, version } of versions) {
          const own = problems.filter((problem) => problem.tool === tool).map(({ message }) => message)
          draft.add({
            type: 'drilled',
            tool,
            version,
            ok: own.length === 0,
            problems: own.slice(0, MOST_PROBLEMS_LOGGED),
          })
        }
      })
      const messages = problems.map(({ message }) => message)
      return { versions: versions.map(referenceOf), ok: problems.length === 0, moves, probes, problems: messages }
    },
  }),
}
