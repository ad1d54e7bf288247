// No cluster is run here. The chart is linted and checked against the schemas, and its container is run as a process.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { promisify } from 'node:util'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { parseAllDocuments } from 'yaml'
import { spawnCli } from '../support/cli.ts'
import { needs, needsProgram, ROOT } from '../support/needs.ts'
import { scratchFolder } from '../support/scratch.ts'

const CHART = `${ROOT}deploy/helm/toolcrib`
const REQUIRED = { image: { repository: 'registry.example.com/toolcrib' }, secret: 'toolcrib' }
const EVERYTHING = {
  image: { ...REQUIRED.image, tag: '1.10', pullSecrets: [{ name: 'registry' }] },
  secret: 'toolcrib',
  config: { operators: { metrics: { role: 'viewer', token: '${METRICS_TOKEN}' } } },
  files: { 'notes.txt': 'a: "b"\n{{ c }}' },
  serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
  env: [{ name: 'OTEL_SERVICE_NAME', value: 'tools' }],
  volumes: [{ name: 'ca', secret: { secretName: 'ca' } }],
  volumeMounts: [{ name: 'ca', mountPath: '/ca' }],
  podAnnotations: { team: 'platform' },
  nodeSelector: { pool: 'tools' },
  tolerations: [{ key: 'spot', operator: 'Exists' }],
}

beforeEach((context) => needsProgram(context, 'helm'))

const run = async (program: string, ...args: string[]) => (await promisify(execFile)(program, args)).stdout
const fileOf = (value: object) => join(scratchFolder({ 'file.yaml': JSON.stringify(value) }), 'file.yaml')

async function render(values: object) {
  const text = await run('helm', 'template', 'tools', CHART, '--values', fileOf(values))
  return Object.fromEntries(parseAllDocuments(text).map((document) => [document.get('kind'), document.toJS()]))
}

test.for([REQUIRED, EVERYTHING])("the chart passes helm lint and Kubernetes' schemas: %#", async (values, context) => {
  needsProgram(context, 'kubernetes-validate')
  expect(await run('helm', 'lint', '--strict', CHART, '--values', fileOf(values))).toContain('0 chart(s) failed')
  const { ServiceMonitor: _custom, ...builtIn } = await render(values)
  const report = await run('kubernetes-validate', '--strict', ...Object.values(builtIn).map(fileOf))
  expect(report.match(/^INFO .* passed/gm)).toHaveLength(4)
})

test("the ServiceMonitor fits the Prometheus Operator's schema, and finds the Service", async (context) => {
  const { TOOLCRIB_RUNTIMES } = process.env
  needs(context, TOOLCRIB_RUNTIMES, 'the folder of .ci/runtimes in TOOLCRIB_RUNTIMES')
  const folder = `${TOOLCRIB_RUNTIMES}/node_modules/@kubernetes-models/prometheus-operator`
  const models = await import(`${folder}/monitoring.coreos.com/v1/ServiceMonitor.js`)
  const { ServiceMonitor, Service } = await render(EVERYTHING)
  new models.ServiceMonitor(ServiceMonitor).validate()
  expect(Service.metadata.labels).toMatchObject(ServiceMonitor.spec.selector.matchLabels)
  expect(Service.spec.ports[0].name).toBe(ServiceMonitor.spec.endpoints[0].port)
})

test('a missing image or secret is named', async () => {
  await expect(render({ ...REQUIRED, secret: '' })).rejects.toThrow('Set secret')
  await expect(render({ secret: 'toolcrib' })).rejects.toThrow('Set image.repository')
})

test("the container's command answers its probes, takes a new ConfigMap, and stops on SIGTERM", async () => {
  const root = scratchFolder()
  mkdirSync(join(root, 'config'))
  /** As the kubelet does: each version in a folder of its own, behind a link that is swapped. */
  const mount = ({ data }, version: string) => {
    mkdirSync(join(root, 'config', version))
    writeFileSync(join(root, 'config', version, 'toolcrib.yaml'), data['toolcrib.yaml'])
    symlinkSync(version, join(root, 'config/..next'))
    renameSync(join(root, 'config/..next'), join(root, 'config/..data'))
  }
  const [before, after] = await Promise.all([render(REQUIRED), render({ ...REQUIRED, config: EVERYTHING.config })])
  expect(after.Deployment).toEqual(before.Deployment)
  mount(before.ConfigMap, '..1')
  symlinkSync('..data/toolcrib.yaml', join(root, 'config/toolcrib.yaml'))

  const [container] = before.Deployment.spec.template.spec.containers
  const args = container.args.map((arg) => (arg.startsWith('/') ? root + arg : arg.replace('0.0.0.0', '127.0.0.1')))
  const child = spawnCli([...args, '--port', '0', '--json'], { env: { METRICS_TOKEN: 'metrics-token-for-tests' } })
  onTestFinished(() => void child.kill('SIGKILL'))
  const { url } = JSON.parse((await once(createInterface(child.stdout), 'line'))[0])
  const statusOf = async (path, headers = {}) => (await fetch(url + path, { headers })).status
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe'])
    await expect.poll(() => statusOf(container[probe].httpGet.path)).toBe(200)

  const scrape = () => statusOf('/metrics', { authorization: 'Bearer metrics-token-for-tests' })
  expect(await scrape()).toBe(401)
  mount(after.ConfigMap, '..2')
  await expect.poll(scrape).toBe(200)
  child.kill('SIGTERM')
  expect(await once(child, 'exit')).toEqual([0, null])
})
