import { explainFault } from '../../base/yaml/faults.ts'
import { parseYaml } from '../../base/yaml/values.ts'

/** A document is usually someone else's and cannot be mended, so likely mistakes in it are let through. */
export function parseYamlDocument(text: string): unknown {
  const parsed = parseYaml(text.replace(/\r\n?/g, '\n'), { lenient: true })
  if (Array.isArray(parsed)) return parsed[0]
  const { line, message } = explainFault(parsed)
  throw new Error(`The document cannot be read at line ${line}. ${message}`)
}
