// The build that holds its WebAssembly in the script has the same interface as the package's main one.
declare module 'sql.js/dist/sql-wasm-inline.js' {
  export { default } from 'sql.js'
}
