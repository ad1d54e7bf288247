export function install(name: string): string
