import { stringifyJson } from './json.ts'

// Controls but for the line breaks of the layout, and characters that are invisible or reorder the text around them.
const HIDDEN = /[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu

/** Indented JSON that reads back exactly, in which a person sees every character that is there. */
export function visibleJson(value: unknown): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  return stringifyJson(value, 2).replace(HIDDEN, (character) => character.split('').map(escape).join(''))
}
