import type * as Cel from '@bufbuild/cel' with { 'resolution-mode': 'import' }
import type * as Regexpp from '@eslint-community/regexpp' with { 'resolution-mode': 'import' }
import type * as Kysely from 'kysely' with { 'resolution-mode': 'import' }
import type * as Refa from 'refa'

export type RefaLibrary = typeof Refa

export function loadAnyAscii(): { default: (text: string) => string }
export function loadCel(): typeof Cel
export function loadKysely(): typeof Kysely
export function loadRefa(): RefaLibrary
export function loadRegexpp(): typeof Regexpp
