import { digestOf } from '../../registry/digest.ts'
import type { ToolVersion } from '../../registry/model.ts'
import { casesOfTools, EVERY, offending, type Rule } from './rule.ts'

export const statedVersions: Rule = {
  id: 'own-versions',
  title: 'Every tool has a version of its own',
  ...EVERY,
  fix: "State a version in the tool's manifest, in register(), or as its source's `version`.",
  async measure(core) {
    const cases = await casesOfTools(core, this.id, (cases, { versions }) => {
      const newest = versions.find(({ retired }) => !retired)
      if (!newest) return
      // A source that starts to state its version leaves each tool its number until the tool changes.
      const source = newest.binding.kind === 'listed' ? core.catalog.sources.get(newest.binding.source) : undefined
      const isStated = newest.numbering === 'stated' || source?.version !== undefined
      cases.add(!isStated && offending(newest, 'toolcrib chose this number.'))
    })
    return cases.share('tools', 'No tool is published.')
  },
}

const intact = new WeakSet<ToolVersion>()

function isIntact(version: ToolVersion): boolean {
  if (!intact.has(version) && digestOf(version.definition) === version.digest) intact.add(version)
  return intact.has(version)
}

export const traceableChanges: Rule = {
  id: 'traceable-changes',
  title: 'Every change has an actor, and stored digests match their definitions',
  ...EVERY,
  fix: 'The store was written to outside toolcrib. Restore it from a backup, and let nothing else write to it.',
  async measure(core) {
    const cases = await casesOfTools(core, this.id, (cases, { versions }) => {
      for (const version of versions)
        cases.add(!isIntact(version) && offending(version, 'Its definition does not have the digest that was logged.'))
    })
    const anonymous = await core.store.revisions({ actor: '', limit: 1000 })
    for (const { revision } of anonymous.revisions) cases.add({ name: `revision ${revision}`, problem: 'No actor.' })
    cases.add(undefined, core.catalog.revision - anonymous.revisions.length)
    return cases.share('revisions and definitions', 'Nothing has been changed yet.')
  },
}
