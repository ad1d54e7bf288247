// How many old calls keep working when real tools change in place, and what a bridge adds to a call.
import { measureOverhead } from './bridges/overhead.ts'
import { measureServing } from './bridges/serving.ts'

await measureOverhead()
await measureServing()
