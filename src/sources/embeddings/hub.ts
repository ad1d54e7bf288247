import { createWriteStream, existsSync } from 'node:fs'
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import * as z from 'zod'
import { messageOf } from '../../base/errors.ts'
import { outboundFetch } from '../../base/outbound.ts'
import { chooseWeights, readModelJson, type ModelConfig } from './model-files.ts'

/** `owner/name`, or `owner/name@revision`. */
export const HUB_NAME = /^\w[\w.-]*\/\w[\w.-]*(?:@\w[\w.-]*)?$/

const SMALL_FILES = ['tokenizer.json', 'tokenizer_config.json', '1_Pooling/config.json']
const PROGRESS_STEPS = 5

const listingSpec = z.object({ sha: z.string(), siblings: z.array(z.object({ rfilename: z.string() })) })

export interface DownloadOptions {
  readonly env: Readonly<Record<string, string | undefined>>
  readonly signal?: AbortSignal
  /** Is told in a sentence what is downloaded, and how far that is. */
  readonly onProgress: (message: string) => void
}

/** Where a model of the hub is kept. The folder exists only once it is whole, and is never updated. */
export function cacheFolderOf(name: string, env: DownloadOptions['env']): string {
  const cache = env.TOOLCRIB_MODELS || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'toolcrib', 'models')
  return join(cache, name.replace('/', '--'))
}

/** The folder of a model on the Hugging Face hub, which is downloaded if it is not there yet. */
export async function downloadModel(name: string, options: DownloadOptions): Promise<string> {
  const folder = cacheFolderOf(name, options.env)
  if (existsSync(folder)) return folder
  let unfinished: string | undefined
  try {
    if (/^(?:1|true|yes|on)$/i.test(options.env.HF_HUB_OFFLINE ?? '')) throw new Error('HF_HUB_OFFLINE is set.')
    await mkdir(dirname(folder), { recursive: true })
    unfinished = await mkdtemp(`${folder}.unfinished-`)
    await downloadFiles(name, unfinished, options)
    await rename(unfinished, folder)
  } catch (error) {
    if (unfinished) await rm(unfinished, { recursive: true, force: true })
    // Another process may have finished the same download first.
    if (existsSync(folder)) return folder
    const reason = messageOf(error instanceof TypeError && error.cause ? error.cause : error)
    throw new Error(`The search model ${name} could not be downloaded: ${reason}`, { cause: error })
  }
  return folder
}

async function downloadFiles(name: string, folder: string, options: DownloadOptions): Promise<void> {
  const [repository, revision = 'main'] = name.split('@')
  const listing = await get(`api/models/${repository}/revision/${revision}`, options)
  const { sha, siblings } = listingSpec.parse(await listing.json())
  const has = (file: string) => siblings.some(({ rfilename }) => rfilename === file)
  // By commit, so that the files belong together even if the branch moves meanwhile.
  const save = async (file: string, onProgress?: DownloadOptions['onProgress']) =>
    saveBody(await get(`${repository}/resolve/${sha}/${file}`, options), join(folder, file), onProgress)

  await save('config.json')
  const weights = chooseWeights(await readModelJson<ModelConfig>(folder, 'config.json'), has)
  for (const file of SMALL_FILES.filter(has)) await save(file)
  await save(weights, (amount) => options.onProgress(`Downloading ${repository} at ${sha.slice(0, 7)}: ${amount}`))
}

async function get(path: string, { env, signal }: DownloadOptions): Promise<Response> {
  const url = new URL(path, (env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/*$/, '/'))
  const headers = env.HF_TOKEN ? { authorization: `Bearer ${env.HF_TOKEN.trim()}` } : undefined
  const response = await outboundFetch(url, { headers, signal })
  if (response.ok) return response
  await response.body?.cancel()
  const advice = response.status < 429 ? ' Check the name. A private model needs HF_TOKEN.' : ''
  throw new Error(`${url.host} answered HTTP ${response.status}.${advice}`)
}

async function saveBody(
  { body, headers }: Response,
  file: string,
  onProgress?: (amount: string) => void,
): Promise<void> {
  const total = Number(headers.get('content-length'))
  const megabytes = (bytes: number) => Math.round(bytes / 1e6)
  async function* counted() {
    let [received, reportedStep] = [0, -1]
    for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
      received += chunk.length
      const step = total ? Math.floor((PROGRESS_STEPS * received) / total) : 0
      if (step > reportedStep) onProgress?.(`${megabytes(received)} of ${total ? megabytes(total) : '?'} MB`)
      reportedStep = step
      yield chunk
    }
  }
  await mkdir(dirname(file), { recursive: true })
  await pipeline(counted, createWriteStream(file))
}
