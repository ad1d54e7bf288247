// Which values of a source's config are credentials. These are masked in every result, so a folder, an address or an id
// that results rightly hold must not be among them.
import { unescape } from 'node:querystring'
import { looksSecret } from '../config/import/secrets.ts'
import type { NamedValue } from '../sources/kinds.ts'

const NAMES_A_CREDENTIAL =
  /(?:key|token|secret|pass(?:wd|word|phrase)?|pwd|auth(?:orization)?|bearer|credential|cookie|session(?:_id)?|signature|(?:^|_)pat)s?(?:_|$)/
const NAMES_A_SETTING =
  /(?:^|_)(?:(?<!session_)id|dir|path|file|folder|host|name|user|region|tenant|org|project|account|workspace|type|mode|method)s?$/
const IS_PLACE = /^(?:[.~]{0,2}|[a-z]:)[\\/]/i

/** The credentials in a value: all of it, or the password and keys of a URL. */
export function credentialsIn([name, value]: NamedValue): string[] {
  const words = name.replaceAll(/(?<=[a-z])(?=[A-Z])|-/g, '_').toLowerCase()
  const url = value.includes('://') ? URL.parse(value) : null
  if (url) {
    const login = url.password && [
      unescape(url.password),
      toBase64(`${unescape(url.username)}:${unescape(url.password)}`),
    ]
    const inPath = /webhook/.test(words) ? [url.pathname.slice(1)] : []
    return [...(login || credentialsIn(['', url.username])), ...[...url.searchParams].flatMap(credentialsIn), ...inPath]
  }
  if (NAMES_A_SETTING.test(words)) return []
  // A base64 key may begin with a slash, but holds no dot.
  const isPlace = IS_PLACE.test(value) && (value.includes('.') || !NAMES_A_CREDENTIAL.test(words))
  const isCredential = !isPlace && (NAMES_A_CREDENTIAL.test(words) || looksSecret(value))
  return isCredential ? [value.replace(/^(?:Bearer|Basic|Token|ApiKey) /i, ''), ...inBasicLogin(value)] : []
}

/** The upstream decodes a Basic login, and may repeat its password. Where that is empty, the user name is the key. */
function inBasicLogin(value: string): string[] {
  const login = Buffer.from(/^Basic (\S+)$/i.exec(value)?.[1] ?? '', 'base64').toString()
  const [, user, password] = /^([^:]*):(.*)$/.exec(login) ?? []
  return user === undefined ? [] : [password || user]
}

/** A command's arguments, each under the name of its option: `--key=VALUE`, or `--key VALUE`. */
export function namedArguments(args: readonly string[]): NamedValue[] {
  return args.flatMap((arg, index): NamedValue[] => {
    const [, option, value] = /^--?([\w-]+)=(.*)/s.exec(arg) ?? []
    if (option !== undefined && value !== undefined) return [[option, value]]
    return arg.startsWith('-') ? [] : [[/^--?([\w-]+)$/.exec(args[index - 1] ?? '')?.[1] ?? 'argument', arg]]
  })
}

function toBase64(text: string): string {
  return Buffer.from(text).toString('base64')
}
