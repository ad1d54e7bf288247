import { stem } from 'porter2'
import type { ToolDefinition } from '../base/tool.ts'
import { synonymsOf } from './english.ts'
import { wordsOf } from './words.ts'

type NamedTool = Pick<ToolDefinition, 'name' | 'description'>

const stemGroups = (text: string) => text.split(',').map((group) => group.trim().split(/\s+/).map(stem))

/** Verbs that end or destroy something, each group with the everyday words for the same action. */
const DESTROYING = stemGroups(`
  delete remove erase destroy drop purge wipe clear truncate trash discard forget rid uninstall tear cleanup clean,
  cancel abort void revoke withdraw unsubscribe, terminate kill stop halt shutdown shut`)
const CHANGING = stemGroups(`
  write save overwrite store put, edit update modify change replace patch fix correct set, move rename,
  close quit exit, reset restore revert undo rollback, refund reimburse, run execute exec trigger rerun,
  navigate go open visit, click press tap, type enter fill, apply deploy install, archive, merge, send, pay, transfer`)
const ACTIONS = [...DESTROYING, ...CHANGING]

const NEGATED = /\b(?:not|never|without|don['’]?t)\s+(?:(?:want|need)\s+to\s+)?\w+/gi

/** Whether a tool's name says that it destroys something, as `cancel_order` does, whatever effect it states. */
export function soundsDestructive(name: string): boolean {
  return wordsOf(name).some((word) => DESTROYING.some((group) => group.includes(word.stem)))
}

/**
 * Gives a test of whether a request asks for what a tool does, and does not only speak of the same things. "Why was my
 * order cancelled?" and "do not cancel it" ask for no action.
 */
export function actionsAskedBy(request: string): (tool: NamedTool) => boolean {
  const words = wordsOf(request.replace(NEGATED, ' ')).filter(({ form }) => !/[^e]ed$/.test(form))
  const asked = new Set(words.map((word) => word.stem))
  const isAsked = (action: string) =>
    [action, ...synonymsOf(action), ...ACTIONS.filter((group) => group.includes(action)).flat()].some((each) =>
      asked.has(each),
    )
  return (tool) => actionsOf(tool).some(isAsked)
}

/** The stems of the verbs in a tool's name. A description mostly starts with a verb, which tells an unknown one. */
function actionsOf({ name, description = '' }: NamedTool): string[] {
  const inName = wordsOf(name).map((word) => word.stem)
  const leading = wordsOf(description.slice(0, 100)).find(({ kind }) => kind !== 'character')?.stem
  const known = inName.filter((word) => ACTIONS.some((group) => group.includes(word)))
  if (known.length > 0) return known
  return leading === undefined ? inName.slice(0, 1) : [leading]
}
