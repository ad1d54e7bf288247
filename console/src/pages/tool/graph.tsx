import type { ReactNode } from 'react'
import { Link, useFilters } from '../../router.tsx'
import { State, toneOf } from '../../ui/state.tsx'
import { Time } from '../../ui/values.tsx'
import type { ToolHistory } from './history.ts'

/** The versions, highest first, joined by the verdict on each step. */
export function VersionGraph({ tool, shown }: { tool: ToolHistory; shown: string }): ReactNode {
  const { hrefWith } = useFilters()
  return (
    <ol className="graph">
      {tool.versions.map(({ version, standing, pools, published }, index) => {
        const from = tool.versions[index + 1]?.version
        const edge = tool.edges.find((each) => each.to === version && each.from === from)
        return (
          <li key={version} data-row>
            <Link
              className={`version ${toneOf(standing)} ${pools.length > 0 ? 'served' : ''}`}
              href={hrefWith({ version, from: undefined })}
              aria-current={version === shown}
            >
              <span className="row">
                <span className="name">{version}</span>
                <State is={standing} />
              </span>
              <span className="row muted small">
                <Time at={published.time} />
                {pools.join(', ')}
              </span>
            </Link>
            {edge && (
              <Link
                className={`edge ${edge.compatible ? 'good' : toneOf(edge.verdict)}`}
                href={hrefWith({ version, from, tab: 'changes' })}
              >
                {edge.accepted ? `accepted by ${edge.accepted.actor}` : edge.verdict}
                {edge.bump !== 'none' && ` · ${edge.bump}`}
              </Link>
            )}
          </li>
        )
      })}
    </ol>
  )
}
