export function page(title: string, ...sections: string[]): string {
  return `${['<!-- Written by npm run reference. -->', `# ${title}`, ...sections].join('\n\n')}\n`
}

export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`
  return [head, head.map(() => '---'), ...rows].map(line).join('\n')
}

/** Keeps a description's `*` and `<` from being read as markup. */
export function prose(text = ''): string {
  return text.replaceAll(/`[^`]*`|[*<]/g, (match) => (match.length > 1 ? match : `\\${match}`))
}
