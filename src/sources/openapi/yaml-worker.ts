// A large YAML document takes seconds to parse, and calls must not wait for that. So this runs in a thread of its own.
import { parentPort, workerData } from 'node:worker_threads'
import { parseYamlDocument } from './yaml.ts'

parentPort?.postMessage(parseYamlDocument(workerData as string))
