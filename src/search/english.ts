import { stem } from 'porter2'

const list = (text: string) => text.trim().split(/\s+/)

/** Words that say nothing of a capability: grammar and courtesy. */
export const STOP_WORDS: ReadonlySet<string> = new Set(
  list(`
    a about again against also am an and any are aren as at be because been being between both but by can cannot could
    couldn d did didn do does doesn doing don during each either else etc ever every few for further had has have haven
    having he her here hers him his how however i if into is isn it its itself just let ll m may me might more most much
    must my myself no nor of once only onto or other our ours over own per re s same shall she should so some such t than
    that the their theirs them then there these they this those though through too under until upon us ve very via was
    wasn we were what when where whether which while who whom whose why will with within without won would yet you your
    yours
    able actually anyone anything appreciate hey hi kindly like maybe need needed needs ok okay perhaps please possible
    really someone something sure thank thanks thing things try trying want wanted wants wish wonder wondering yes`),
)

/** Noise in a sentence, but in a name they tell `turn_on` from `turn_off`. */
export const PARTICLES: ReadonlySet<string> = new Set(
  list('above after all before below down from help in not off on out to up'),
)

/** Stems that suit nearly any tool. They rank the tools that fit, but "get weather" does not make `get_order` fit. */
export const GENERIC_STEMS: ReadonlySet<string> = new Set(
  list(`
    add assist best change check create data delete detail fetch find get give given go good info information know list
    look make new provide remove retrieve see set show specific specified take tell tool update use way`).map(stem),
)

const SYNONYM_GROUPS = `
  get fetch retrieve obtain read, search find lookup query look, create make generate add build, delete remove erase,
  update modify edit change, list enumerate, show display view, save write store, run execute, start begin launch,
  stop halt terminate kill, calculate compute calc, convert transform, verify validate check, buy purchase,
  book reserve, recommend suggest, summarize summarise summary, analyze analyse analysis, image picture photo,
  folder directory dir, email mail, movie film, song music, car vehicle, price cost, url link, website webpage site web,
  repository repo, database db, configuration config, document doc, information info, application app,
  latest recent newest, job career, trip travel, issue bug, meeting appointment, customer client, message msg,
  crypto cryptocurrency, statistics stats, authenticate auth login, environment env, kubernetes k8s`

const SYNONYMS = new Map(
  SYNONYM_GROUPS.split(',')
    .map((group) => list(group).map(stem))
    .flatMap((group) => group.map((word) => [word, group.filter((other) => other !== word)] as const)),
)

/** Other stems that APIs use for the same thing. */
export function synonymsOf(wordStem: string): readonly string[] {
  return SYNONYMS.get(wordStem) ?? []
}
