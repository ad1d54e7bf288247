// Writes the sample store of this version. Every later release must open it whole.
// Run it for each release that changes the tables or the changes: npx tsx scripts/store-fixture.ts
// It replaces no store, since that may be a released one. Before its version is released, delete the file first.
import { fileURLToPath } from 'node:url'
import { TOOLCRIB_VERSION } from '../src/base/version.ts'
import { writeSampleStore } from '../test/store/sample-store.ts'

const stem = fileURLToPath(new URL(`../test/fixtures/files/stores/${TOOLCRIB_VERSION}`, import.meta.url))
await writeSampleStore(stem)
console.log(`Wrote ${stem}.db and .json`)
