import { upgradeFromTwoToThree } from '@scalar/openapi-upgrader/2.0-to-3.0'
import { isJsonObject, objectOf, type JsonObject } from '../../base/json.ts'
import { listOf, mapValues } from '../../schema/keywords.ts'
import { METHODS, OpenApiDocument } from './document.ts'

const FORM_TYPES = ['application/x-www-form-urlencoded', 'multipart/form-data']

/**
 * A Swagger 2.0 document as OpenAPI 3.0. The converter looks for operations, parameters and responses only in their
 * usual places, and gives up on the whole document for one that is malformed. So each is put in its place first.
 */
export function fromSwagger(swagger: OpenApiDocument, location: URL): OpenApiDocument {
  const { parameters: _shared, responses: _common, securityDefinitions: _security, ...root } = swagger.root
  const inPlace = (value: unknown): JsonObject => {
    const { result, faults } = swagger.noting(() => swagger.follow(value))
    // A reference that leads nowhere stays, and is reported with the operation that needs it.
    return structuredClone(faults.length > 0 ? objectOf(value) : result)
  }
  const withParameters = (holder: JsonObject): JsonObject => ({
    ...holder,
    parameters: listOf(holder.parameters)
      .map(inPlace)
      .filter((parameter) => parameter.in ?? parameter.$ref),
  })
  const operationOf = (written: unknown): JsonObject => {
    const operation = withParameters(inPlace(written))
    return { ...withMediaTypeLists(operation), responses: mapValues(objectOf(operation.responses), inPlace) }
  }
  const paths = mapValues(objectOf(root.paths), (item) =>
    mapValues(withParameters(inPlace(item)), (member, key) =>
      METHODS.includes(key) && isJsonObject(member) ? operationOf(member) : member,
    ),
  )
  const upgraded: unknown = upgradeFromTwoToThree({
    ...withMediaTypeLists(root),
    swagger: '2.0',
    schemes: [schemeOf(listOf(root.schemes), location)],
    paths,
  })
  for (const item of Object.values(objectOf(objectOf(upgraded).paths)))
    for (const method of METHODS) requireForm(objectOf(objectOf(item)[method]))
  return new OpenApiDocument(objectOf(upgraded), swagger.unreadable)
}

/** The converter leaves every form optional, even one with a required field. */
function requireForm({ requestBody }: JsonObject): void {
  if (!isJsonObject(requestBody)) return
  const needsField = (type: string): boolean =>
    listOf(objectOf(objectOf(objectOf(requestBody.content)[type]).schema).required).length > 0
  if (FORM_TYPES.some(needsField)) requestBody.required ??= true
}

/** With an empty list of media types, the converter would drop the body. */
function withMediaTypeLists(holder: JsonObject): JsonObject {
  const listed = (types: unknown): unknown[] | undefined => {
    const list = [types].flat().filter((type) => typeof type === 'string')
    return list.length > 0 ? list : undefined
  }
  return { ...holder, consumes: listed(holder.consumes), produces: listed(holder.produces) }
}

/** That by which the document came, if the API offers it. Otherwise plain HTTP is used only where nothing else is offered. */
function schemeOf(offered: readonly unknown[], location: URL): string {
  const own = location.protocol === 'http:' ? 'http' : 'https'
  return [own, 'https', 'http'].find((scheme) => offered.includes(scheme)) ?? own
}
