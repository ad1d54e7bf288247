/** How a value is written: OpenAPI's styles, or `json` for its JSON text. */
export type FieldStyle =
  | 'simple'
  | 'label'
  | 'matrix'
  | 'form'
  | 'spaceDelimited'
  | 'pipeDelimited'
  | 'deepObject'
  | 'json'

export interface Field {
  /** As the API knows it; the argument may have another name. */
  readonly name: string
  readonly style: FieldStyle
  readonly explode: boolean
  /** Characters such as `/` and `:` are sent as they are. */
  readonly allowReserved?: boolean
}

export interface Parameter extends Field {
  readonly in: 'path' | 'query' | 'header' | 'cookie'
}

export interface Body {
  readonly mediaType: string
  /** The media type of a body that is a list, where that has its own. */
  readonly listType?: string
  /** The argument with which a caller chooses the media type. */
  readonly typeArgument?: string
  /** `bytes` and the files of a `multipart` form are given in base64. */
  readonly encoding: 'json' | 'form' | 'multipart' | 'text' | 'bytes'
  /** The argument that is the whole body. Without one, the body is an object of all arguments that are no parameter. */
  readonly argument?: string
  /** An object with no keys is sent all the same. */
  readonly required: boolean
  /** The key in the body of each argument that has another name. */
  readonly renamed?: ReadonlyMap<string, string>
  /** The form fields that have a style of their own. */
  readonly fields?: ReadonlyMap<string, Field>
  /** The files of a `multipart` form, each with the member that holds its name and is not sent as a field. */
  readonly files?: ReadonlyMap<string, string>
  /** The parts of a `multipart` form that have a Content-Type of their own. */
  readonly partTypes?: ReadonlyMap<string, string>
}

/** Where each argument of a tool goes in a request. With no `body`, arguments that are no parameter go in the query. */
export interface ToolRoute {
  readonly method: string
  /** Relative to the source's URL, with `{placeholders}` and perhaps a fixed query. */
  readonly path: string
  /** By argument. */
  readonly parameters: ReadonlyMap<string, Parameter>
  readonly body?: Body
  readonly accept?: string
}
