import type { Command } from 'commander'
import { createProgram } from '../../src/cli/program.ts'
import { operations } from '../../src/operations/table.ts'
import { AGENT_STORIES } from './agent-stories.ts'
import { fixtureOf } from './fixture.ts'
import { OPERATOR_STORIES } from './operator-stories.ts'
import { RELEASE_STORIES } from './release-stories.ts'
import { REPOSITORY_STORIES } from './repository-stories.ts'
import { argumentsOf, type Round, type Step, type Story } from './step.ts'

export const STORIES: readonly Story[] = [
  ...AGENT_STORIES,
  ...OPERATOR_STORIES,
  ...RELEASE_STORIES,
  ...REPOSITORY_STORIES,
]

/** The operations and commands that no story times, and why. */
export const LEFT_OUT: Readonly<Record<string, string>> = {
  'toolcrib serve': 'It is timed before the stories, as "first start" and "restart".',
  ...Object.fromEntries(
    [
      'GET /v1/search/learned',
      'GET /v1/search/misses',
      'DELETE /v1/search/learned',
      'toolcrib learned list',
      'toolcrib learned misses',
      'toolcrib learned forget',
    ].map((name) => [name, 'It is one query of a bounded table, whatever the size of the catalog.']),
  ),
  'toolcrib source login': 'It waits for a person at a browser, and for an outside identity provider.',
}

/** A story's steps by name, with none of them taken. */
export async function stepsOf(story: Story): Promise<Map<string, Step>> {
  const steps = new Map<string, Step>()
  const step = async (name: string, each: Step): Promise<object> => steps.set(name, each)
  await story({ ...fixtureOf(10, ''), serial: 1, step, given: async () => ({}) } as Round)
  return steps
}

/** The operations and commands that are neither timed nor left out for a reason. */
export async function uncovered(): Promise<string[]> {
  const steps = (await Promise.all(STORIES.map(stepsOf))).flatMap((each) => [...each.values()])
  const timed = steps.flatMap((step) => [`${step.api?.[0]} `, `toolcrib ${argumentsOf(step).join(' ')} `])
  return [...Object.keys(operations), ...commandsOf(createProgram())].filter(
    (name) => !(name in LEFT_OUT) && !timed.some((line) => line.startsWith(`${name} `)),
  )
}

function commandsOf(command: Command): string[] {
  if (command.commands.length === 0) return [command.name()]
  return command.commands.flatMap(commandsOf).map((words) => `${command.name()} ${words}`)
}
