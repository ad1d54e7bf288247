import { get } from 'node:http'
import { expect, test } from 'vitest'
import { ADMIN_TOKEN, startServer } from '../support/server.ts'

test("a scraper may use the pod's address, which no page of another site can", async () => {
  const { url } = await startServer({})
  const statusOf = (path: string, headers: object) =>
    new Promise((resolve) =>
      get(url + path, { headers: { authorization: `Bearer ${ADMIN_TOKEN}`, ...headers } }, (response) =>
        resolve(response.resume().statusCode),
      ),
    )
  const asked = [
    statusOf('/metrics', { host: '10.1.2.3:7420' }),
    statusOf('/metrics', { host: '[fd00::1]:7420' }),
    statusOf('/metrics', { host: '10.1.2.3:7420', authorization: '' }),
    statusOf('/metrics', { host: 'rebound.example.com' }),
    statusOf('/v1/tools', { host: '10.1.2.3:7420' }),
  ]
  expect(await Promise.all(asked)).toEqual([200, 200, 401, 403, 403])
})
