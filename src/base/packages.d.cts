import type * as Cel from '@bufbuild/cel' with { 'resolution-mode': 'import' }
import type * as Refa from 'refa'

export type RefaLibrary = typeof Refa

export function loadAnyAscii(): { default: (text: string) => string }
export function loadCel(): typeof Cel
export function loadRefa(): RefaLibrary
