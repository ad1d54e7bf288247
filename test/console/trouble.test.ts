// What the console shows when something is wrong. The suites run as one file, so that they share one browser.
import { describe } from 'vitest'
import { useBrowser } from './support.ts'

useBrowser()

describe.each(Object.entries(import.meta.glob('./suites/*.ts')))('%s', async (_, load) => {
  await load()
})
