// The API's types come from the server's source, which is then checked against the browser's `fetch`, not Node's.
interface RequestInit {
  dispatcher?: unknown
}
