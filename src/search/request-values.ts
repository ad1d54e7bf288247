// A request holds a value, such as /tmp/notes.md, where a definition says what kind of value it takes, such as a file.

const URL = /\b(?:https?:\/\/|www\.)\S+|(?<![\w@./-])(?:[a-z\d-]+\.)+(?:com|org|net|io|dev)\b/g
const PATH = /(?<=^|[\s'"`(])(?:~|\.{1,2}|[A-Z]:)?(?:[\\/][\w.-]+){2,}/g
const FILE_NAME =
  /(?<![\w./-])[\w-]+\.(?:md|txt|json|ya?ml|toml|csv|xml|html|pdf|docx?|xlsx?|pptx?|png|jpe?g|log|zip)\b/
const FILE = new RegExp(`${PATH.source}|${FILE_NAME.source}`)
const DESTINATION_FILE = new RegExp(`\\b(?:to|into|as) ['"\`]?(?:${FILE.source})`)

const VALUE_KINDS = [
  { kind: 'url', pattern: URL },
  { kind: 'email', pattern: /\w@[a-z][\w-]*\.[a-z]/i },
  { kind: 'file path', pattern: FILE },
  { kind: 'ip address', pattern: /\b\d{1,3}(?:\.\d{1,3}){3}\b/ },
]

/** What kinds of value a text holds, in the words that definitions use for them. */
export function valueKindsIn(text: string): string[] {
  return VALUE_KINDS.filter(({ pattern }) => text.search(pattern) >= 0).map(({ kind }) => kind)
}

/** The step that a request asks for by saying where a result goes, as in "summarise it to notes.md". */
export function impliedSteps(text: string): string[] {
  return DESTINATION_FILE.test(text) ? ['write file'] : []
}

/** Leaves out the folders of each path. They are named for what people keep in them, and say nothing of a tool. */
export function withoutFolders(text: string): string {
  return text.replace(PATH, (path) => `file ${path.split(/[\\/]/).at(-1)}`)
}

/** The request as a model reads it best. */
export function withValuesNamed(text: string): string {
  return withoutFolders(text).replace(URL, 'URL $&')
}
