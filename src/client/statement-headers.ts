import type { Statement } from '../access/statement.ts'

/** The `Toolcrib-*` headers that say this. */
export function statementHeaders(statement: Statement): Record<string, string> {
  const { consumer, tokenId, subject, stage, tags, tools } = statement
  const pairs = (values: Readonly<Record<string, string>>): string =>
    Object.entries(values)
      .map((pair) => pair.map(encodeURIComponent).join('='))
      .join(',')
  return {
    ...(consumer !== undefined && { 'toolcrib-consumer': encodeURIComponent(consumer) }),
    ...(tokenId !== undefined && { 'toolcrib-token-id': encodeURIComponent(tokenId) }),
    ...(subject !== undefined && { 'toolcrib-subject': encodeURIComponent(subject) }),
    ...(stage !== undefined && { 'toolcrib-stage': encodeURIComponent(stage) }),
    ...(tags && { 'toolcrib-tags': pairs(tags) }),
    ...(tools && { 'toolcrib-tools': pairs(tools) }),
  }
}
