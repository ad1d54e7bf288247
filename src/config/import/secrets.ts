const SECRET_NAME =
  /key|token|secret|pass|pwd|auth|bearer|credential|cookie|session|signature|webhook|dsn|(?:^|[_-])pat$/i
const URL_WITH_PASSWORD = /:\/\/[^/\s]*@/
const LABELS = /[\w-]+(?=["']?\s*[:=]\s*\S)/g
const RANDOM_RUN = /[A-Za-z\d]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}/g
const KNOWN_PREFIX = /\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[_-][\w-]{6,}/
const SWITCH = /^(?:true|false|on|off|yes|no|debug|info|warn|warning|error|\d{1,3})$/i
const PATH = /^(?:[.~]{0,2}|[a-z]:)[\\/]/i

/** Whether a value may be a secret, by its own look or by the name that it goes under. It errs towards yes. */
export function looksSecret(value: string, name = ''): boolean {
  if (value === '') return false
  if ([name, ...(value.match(LABELS) ?? [])].some((label) => SECRET_NAME.test(label))) return true
  if (URL_WITH_PASSWORD.test(value) || KNOWN_PREFIX.test(value)) return true
  return (value.match(RANDOM_RUN) ?? []).some((run) => /\d/.test(run) && /[a-z]/i.test(run))
}

/** A variable is where servers take their secrets, under any name, so only a plain setting is not taken for one. */
export function isPlainSetting(value: string, name: string): boolean {
  return !looksSecret(value, name) && (SWITCH.test(value) || PATH.test(value) || value.includes('${'))
}

export function variableName(label: string): string {
  return label
    .toUpperCase()
    .replace(/[^A-Z\d]+/g, '_')
    .replace(/^(?=\d)/, '_')
}
