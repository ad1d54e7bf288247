// Preloaded into peers that have no host option and would listen on every interface.
import { Server } from 'node:net'

// oxlint-disable-next-line typescript/unbound-method -- called with its own `this` below
const listen = Server.prototype.listen

Server.prototype.listen = function (port, ...rest) {
  return listen.call(
    this,
    Number(port),
    '127.0.0.1',
    rest.find((arg) => typeof arg === 'function'),
  )
}
