// What a search tells the model besides its hits. None of it says that a capability is missing, which no search can know.

export const MAX_NAME_LIST_CHARACTERS = 850

/** What a caller can browse. */
export interface ToolGroups {
  readonly namespaces: readonly string[]
  readonly categories: readonly string[]
}

const BROWSE = 'To list the tools of one, search with an empty query and its name as the category.'
const LAST_RESORT = 'If that finds nothing either, tell the user, and do not invent a tool.'

export const WEAK_MATCHES =
  'These are only weak matches, and perhaps none of them does what you need. Check before you call one, ' +
  `or search again in other words. ${LAST_RESORT}`

export const MORE_IN_CATEGORY = 'This category has more tools. Raise the limit, or add a query.'

export function blockedTools(tools: readonly string[]): string {
  return `These tools may fit but cannot be used now: ${tools.join(', ')}.`
}

export function overview(groups: ToolGroups): string {
  return groups.namespaces.length > 0 ? `${listed(groups)} ${BROWSE}` : 'You have no tools now.'
}

export function unknownCategory(category: string, groups: ToolGroups): string {
  const asked = JSON.stringify(category.slice(0, 100))
  return `There is no category or namespace ${asked}. ${listed(groups)} Search again with one of these, or with none.`
}

export function noMatch(
  groups: ToolGroups,
  { byMeaning, category }: { byMeaning: boolean; category?: string },
): string {
  const where = category === undefined ? '' : ` in ${category}`
  const finding = byMeaning
    ? `No tool${where} is close to this request in words or in meaning.`
    : `No word of this request matched a tool${where}, but one may be described in other words.`
  if (groups.namespaces.length === 0) return `${finding} You have no tools now.`
  const again = category === undefined ? 'in other words or in English' : 'in other words, or without the category'
  return `${finding} ${overview(groups)} Or search again ${again}. ${LAST_RESORT}`
}

function listed({ namespaces, categories }: ToolGroups): string {
  const sentence = (label: string, names: readonly string[]) =>
    names.length > 0 ? [`${label}: ${nameList(names)}.`] : []
  return [...sentence('Namespaces', namespaces), ...sentence('Categories', categories)].join(' ')
}

/** As many names as fit in the description of a tool. Some OpenAI models refuse one past 1,024 characters. */
export function nameList(names: readonly string[]): string {
  let room = MAX_NAME_LIST_CHARACTERS
  const named = names.filter(({ length }) => (room -= length + 2) >= 0)
  return named.join(', ') + (names.length > named.length ? ' and more' : '')
}
