import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { partsOf } from '../../src/agent/formats/content.ts'
import { FORMAT_NAMES, formatNamed } from '../../src/agent/formats/formats.ts'
import { readImage } from '../../src/agent/formats/images.ts'
import { withoutBinaryData } from '../../src/call/binary-text.ts'
import { DOT, png } from '../support/images.ts'

const PHOTO = png(200, 200, { isNoise: true })
const image = (data, mimeType = 'image/png') => ({ type: 'image', data, mimeType })
const timesIn = (value: unknown) => JSON.stringify(value).split(PHOTO.slice(100, 200)).length - 1

test.for<[string, object]>([
  [
    "the filesystem server's read_media_file",
    { content: [image(PHOTO)], structuredContent: { content: [image(PHOTO)] } },
  ],
  ['a copy in JSON text', { content: [{ type: 'text', text: JSON.stringify({ file: PHOTO }) }, image(PHOTO)] }],
  ['a copy among other fields', { content: [image(PHOTO)], structuredContent: { width: 200, data: PHOTO } }],
])('%s reaches a model at most once, in every format', ([, result]) => {
  const times = FORMAT_NAMES.map((name) => [
    name,
    timesIn(formatNamed(name).reply({ id: 'a', name: 'a', arguments: {} }, result as any)),
  ])
  expect(Object.fromEntries(times)).toEqual({
    ...Object.fromEntries(FORMAT_NAMES.map((name) => [name, 1])),
    'openai-chat': 0,
  })
})

test('what only repeats other content is not said again, and the rest is', () => {
  const resource = { type: 'resource', resource: { uri: 'file:///a', text: 'A note.' } }
  const texts = [
    { content: [image(PHOTO), image(PHOTO)], structuredContent: { content: [image(PHOTO), image(PHOTO)] } },
    { content: [{ type: 'text', text: 'A note.' }, resource] },
    { content: [resource], structuredContent: { text: 'A note.' } },
    { content: [image(PHOTO)], structuredContent: { width: 200, data: PHOTO } },
    { content: ['1', '1'].map((text) => ({ type: 'text', text })) },
  ].map((result) => partsOf(result))
  expect(texts.map(({ text, images }) => [text, images.length])).toEqual([
    ['', 1],
    ['A note.', 0],
    ['A note.', 0],
    ['{"width":200,"data":"[in the attached content]"}', 1],
    ['1\n1', 0],
  ])
})

test('a file that is written out as text becomes a note, and other long strings stay', () => {
  const unknown = randomBytes(30_720).toString('base64')
  expect(withoutBinaryData(`{"a":"data:image/png;base64,${PHOTO.replaceAll('/', '\\/')}","b":"${unknown}"}`)).toMatch(
    /^\{"a":"data:image\/png;base64,\[\d+ KB of binary data left out\]","b":"\[30 KB of binary data left out\]"\}$/,
  )
  const cursor = randomBytes(3000).toString('base64')
  const kept = [
    cursor,
    randomBytes(20_000).toString('hex'),
    'ACGT'.repeat(9000),
    btoa('Line 1 of a text.\n'.repeat(2000)),
    'x'.repeat(2 ** 24),
  ]
  for (const text of kept) expect(withoutBinaryData(text) === text).toBe(true)
})

test.for<[string, object, string, object[]]>([
  ['a PNG labelled JPEG', image(DOT, 'image/jpeg'), '', [{ mimeType: 'image/png', data: DOT }]],
  ['a data URL', image(`data:image/png;base64,${DOT}`), '', [{ mimeType: 'image/png', data: DOT }]],
  [
    'an embedded picture',
    { type: 'resource', resource: { uri: 'a', mimeType: 'image/png', blob: DOT } },
    '',
    [{ mimeType: 'image/png', data: DOT }],
  ],
  ['a long screenshot', image(png(1280, 9000)), '1280 by 9000 pixels', []],
  ['no data', image(''), 'an empty image', []],
  ['a page of HTML', image(btoa('<html>Not found</html>')), 'damaged', []],
  ['half a header', image(DOT.slice(0, 24)), 'damaged', []],
])('%s goes out only as providers take it', ([, block, text, images]) => {
  expect(partsOf({ content: [block as any] })).toEqual({ text: expect.stringContaining(text), images })
})

// The first bytes of pictures of 3 by 8001 pixels, as Pillow writes them.
test.for([
  ['a JPEG', `/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAP${'/'.repeat(86)}wAALCB9BAAMBAREA/8QA`],
  ['a progressive JPEG', `/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAP${'/'.repeat(86)}wgALCB9BAAMBAREA/8QA`],
  ['a GIF', 'R0lGODdhAwBBH4cAAAAAAAEBAQICAgMDAwQEBAUF'],
  ['a lossless WebP', 'UklGRiIAAABXRUJQVlA4TBYAAAAvAgDQBwcQEf0P'],
  ['a lossy WebP', 'UklGRhoBAABXRUJQVlA4IA4BAAAwHgCdASoDAEEf'],
  ['an extended WebP', 'UklGRkYBAABXRUJQVlA4WAoAAAAQAAAAAgAAQB8A'],
])('the size of %s is read', ([, data]) => {
  expect(readImage(data)).toContain('3 by 8001 pixels')
})

test('a notice reaches the model beside a result that is only structured', () => {
  const content = [{ type: 'text', text: 'Notice: It changed.' }]
  expect(partsOf({ content, structuredContent: { total: 1 } }).text).toBe('{"total":1}\nNotice: It changed.')
})

test('a file in lines of base64 is left out too, and lines of hashes stay', () => {
  const file = Buffer.concat([Buffer.from('%PDF-1.7'), Buffer.alloc(30_000, 7)]).toString('base64')
  for (const lines of [file.match(/.{1,76}/g)!.join('\n'), file.match(/.{1,64}/g)!.join('\r\n')])
    expect(withoutBinaryData(`The file:\n${lines}\nDone`)).toMatch(
      /^The file:\n\[30 KB of binary data left out\]\nDone$/,
    )
  const hashes = `${'0123456789abcdef'.repeat(4)}\n`.repeat(500)
  expect(withoutBinaryData(hashes)).toBe(hashes)
})
