import type { StandardSchemaV1 } from '@standard-schema/spec'

/** The type of the arguments that a function gets: a Standard Schema's output, or what a literal JSON Schema describes. */
export type ArgumentsOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Schema extends { readonly properties: object }
    ? ObjectOf<Schema>
    : Record<string, unknown>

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
