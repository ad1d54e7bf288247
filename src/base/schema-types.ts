import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { ContentBlock } from './tool.ts'

/** The type of the arguments that a function gets: a Standard Schema's output, or what a literal JSON Schema describes. */
export type ArgumentsOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Schema extends { readonly properties: object }
    ? ObjectOf<Schema>
    : Record<string, unknown>

/** What a function may return. With a Standard Schema for its output, that is such a value, or an MCP result that holds one. */
export type ResultOf<Schema> = [Schema] extends [StandardSchemaV1]
  ? Awaitable<Returned<DeepReadonly<StandardSchemaV1.InferOutput<Schema>>>>
  : unknown

/** The same, but any text passes for one of an enum's: inside a list, TypeScript forgets which text a function returns. */
export type LooseResultOf<Schema> = Widened<Awaited<ResultOf<Schema>>> extends infer Value ? Awaitable<Value> : never

type Widened<Value> = Value extends string
  ? string
  : Value extends number
    ? number
    : Value extends boolean
      ? boolean
      : Value extends object
        ? { [Key in keyof Value]: Widened<Value[Key]> }
        : Value

export type DeepReadonly<Value> = Value extends object
  ? { readonly [Key in keyof Value]: DeepReadonly<Value[Key]> }
  : Value

type Awaitable<Value> = Value | PromiseLike<Value>

type Returned<Value> =
  | Value
  | { readonly content: readonly ContentBlock[]; readonly structuredContent: Value; readonly isError?: boolean }
  | { readonly content: readonly ContentBlock[]; readonly isError: true }

type ValueOf<Schema> = Schema extends { readonly const: infer Value }
  ? Value
  : Schema extends { readonly enum: readonly (infer Value)[] }
    ? Value
    : Schema extends { readonly type: infer Type }
      ? OfType<Type extends readonly (infer Each)[] ? Each : Type, Schema>
      : unknown

type OfType<Type, Schema> = Type extends keyof Scalars
  ? Scalars[Type]
  : Type extends 'array'
    ? (Schema extends { readonly items: infer Item } ? ValueOf<Item> : unknown)[]
    : Type extends 'object'
      ? ArgumentsOf<Schema>
      : unknown

interface Scalars {
  string: string
  number: number
  integer: number
  boolean: boolean
  null: null
}

type RequiredOf<Schema> = Schema extends { readonly required: readonly (infer Key)[] }
  ? string extends Key
    ? never
    : Key
  : never

type ObjectOf<Schema extends { readonly properties: object }, Keys = Schema['properties']> = {
  [Key in keyof Keys & RequiredOf<Schema>]: ValueOf<Keys[Key]>
} & { [Key in Exclude<keyof Keys, RequiredOf<Schema>>]?: ValueOf<Keys[Key]> }
