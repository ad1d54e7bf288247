export function install(name: string): string
export function installFastMcp(extra?: string): string
