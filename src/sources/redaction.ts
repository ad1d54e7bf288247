/** Values that must not be shown, each with what is shown in its place. */
export type Secrets = readonly (readonly [value: string, standIn: string])[]

/** Anything shorter is no secret worth the name, and would be found in ordinary words. */
const SHORTEST = 8

/** Upstreams repeat the key or the URL that they were given when they fail, and that text is logged and shown. */
export function redactor(secrets: Secrets = []): (text: string) => string {
  const forms = secrets
    .filter(([value]) => value.length >= SHORTEST)
    .flatMap(([value, standIn]) => [[value, standIn] as const, [encodeURIComponent(value), standIn] as const])
    .sort(([a], [b]) => b.length - a.length)
  return (text) => forms.reduce((shown, [value, standIn]) => shown.split(value).join(standIn), text)
}
