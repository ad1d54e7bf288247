import * as z from 'zod'
import { bridgeFields } from '../../registry/specs/bridge.ts'

const bridgeShape = z.object(bridgeFields)

export const suggestionShape = z.object({
  bridge: bridgeShape.describe('A set step with no value is for a person to fill in, and a drop step is lossy.'),
  serves: z.array(z.string()).describe('The versions that it is for, each as ID@VERSION.'),
  warnings: z.array(z.string()).describe('What a person should check first.'),
})

export const bridgeUseShape = z.object({
  from: z.string(),
  to: z.string(),
  state: z
    .enum(['proved', 'partial', 'unproved', 'misfit'])
    .describe('Whether every call gets through. A bridge that is a misfit is not used for these two versions.'),
  lossy: z.boolean(),
  gaps: z
    .array(z.object({ message: z.string(), witness: z.unknown().optional() }))
    .describe('Why it is not proved, or does not fit.'),
  replay: z
    .object({ calls: z.int(), rejected: z.int(), undecided: z.int(), example: z.string().optional() })
    .optional()
    .describe('What becomes of the recorded calls, if any are recorded. No tool is run.'),
})

export const storedBridgeShape = z.object({
  name: z.string(),
  owner: z.enum(['file', 'api']),
  spec: bridgeShape,
  uses: z.array(bridgeUseShape).describe('For each line that it starts from. Empty until both versions are known.'),
})
