import { existsSync } from 'node:fs'
import type * as z from 'zod'
import { isJsonObject } from '../base/json.ts'
import { bridgeSpec, type BridgeSpec } from '../registry/specs/bridge.ts'
import { readDocument } from './check-document.ts'
import { itemsOf, parseDocuments, parseOneDocument, partOf, type SourceDocument } from './documents.ts'
import { CONFIG_FILE, REPOSITORY_FILE } from './file-names.ts'
import { readTextFile } from './text-file.ts'

/** The bridges in a file: one bridge, a list of them, or the `bridges` section of toolcrib.yaml or registry.yaml. */
export function parseBridgeFile<Spec>(text: string, name: string, spec: z.ZodType<Spec>): Spec[] {
  const whole = parseOneDocument(text, name)
  return checkEach(sectionOf(whole) ?? whole, spec)
}

/** The bridges of the config and of registry.yaml, where those files exist. Nothing else in them is checked. */
export function bridgesHere(config = CONFIG_FILE): BridgeSpec[] {
  return [config, REPOSITORY_FILE].filter(existsSync).flatMap((file) => {
    const text = readTextFile(file)
    const [whole] = text.includes('bridges') ? parseDocuments(text, file) : []
    const section = whole && sectionOf(whole)
    return section?.value ? checkEach(section, bridgeSpec) : []
  })
}

function sectionOf(whole: SourceDocument): SourceDocument | undefined {
  const { value } = whole
  return isJsonObject(value) && 'bridges' in value ? partOf(whole, ['bridges'], value.bridges) : undefined
}

function checkEach<Spec>(list: SourceDocument, spec: z.ZodType<Spec>): Spec[] {
  return itemsOf(list).map((item) => {
    return readDocument(spec, item, 'invalid_bridge')
  })
}
