// Packages that are slow to import, most of which synchronous code needs only now and then. This file is shipped as it is,
// because a plain `require` is the one way to load a package late and at once that a user's bundler can also follow.
exports.loadAnyAscii = () => require('any-ascii')
exports.loadCel = () => require('@bufbuild/cel')
exports.loadKysely = () => require('kysely')
exports.loadRefa = () => require('refa')
exports.loadRegexpp = () => require('@eslint-community/regexpp')

// In an ES module, esbuild turns a dependency's `require('node:net')` into a call of the global `require`, and Node has
// none. Anywhere else this succeeds, and nothing is changed.
try {
  require('node:path')
} catch {
  globalThis.require = (id) => {
    const builtIn = process.getBuiltinModule(id)
    if (!builtIn) throw Object.assign(new Error(`Cannot find module '${id}'`), { code: 'MODULE_NOT_FOUND' })
    return builtIn
  }
}
