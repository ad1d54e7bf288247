// Tools as a model that writes scripts is shown them.
import type { Caller } from '../../access/caller.ts'
import { docComment, TypeWriter } from '../../schema/typescript.ts'
import type { Offer } from '../view/offer.ts'
import { seenShape } from './seen-shapes.ts'

const MOST_SHAPE_CHARACTERS = 1500

/** A TypeScript signature for each tool, and after them the types that they refer to. */
export function signaturesOf(registry: object, caller: Caller, offers: readonly Offer[]): string {
  const writer = new TypeWriter()
  const signatures = offers.map((offer) => {
    const { name, effect, definition } = offer
    const member = /^[A-Za-z_$][\w$]*$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`
    const input = compact(writer.write(definition.inputSchema))
    const output = definition.outputSchema
      ? compact(writer.write(definition.outputSchema))
      : (seenShape(registry, caller, offer)?.writeWithin(MOST_SHAPE_CHARACTERS) ?? 'unknown')
    const comment = docComment(`(${effect}) ${definition.description ?? ''}`, '')
    return `${comment}tools${member}(args: ${input}): Promise<${output}>`
  })
  return [...signatures, ...writer.aliases.map(compact)].join('\n')
}

/** On one line. The writer puts each member, and each comment, on a line of its own. */
function compact(type: string): string {
  return type
    .replace(/(?<=^|: |\| |= |\()readonly (?=[\w([])/gm, '')
    .replace(/(\{|\*\/)\n */g, '$1 ')
    .replace(/\n *\}/g, ' }')
    .replace(/\n */g, '; ')
}
