import { type Manifest, manifestSpec } from '../registry/specs/manifest.ts'
import { readDocument, type Written } from './check-document.ts'

export function manifestOf(document: Written): Manifest {
  return readDocument(manifestSpec, document, 'invalid_manifest')
}
