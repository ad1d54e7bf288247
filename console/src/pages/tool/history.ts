import type { ApiOutput } from '../../api.ts'

export type ToolHistory = ApiOutput<'GET /v1/tools/{id}'>
export type Version = ToolHistory['versions'][number]
