import { Agent } from 'node:https';
import type { Duplex } from 'node:stream';
import { connect, createSecureContext, type SecureContext } from 'node:tls';
import { type Connection, PARTIAL_CHAINS } from './transport.ts';

export interface ClientIdentity {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

/** One takes milliseconds to make, and the routes to a server share an identity. */
const contexts = new WeakMap<ClientIdentity, SecureContext>();

function tunnelAgent(secureContext: SecureContext, host: string, open: () => Promise<Duplex>, maxSockets = 12): Agent {
  // A tunnel is costly to open, so requests queue for a few.
  const agent = new Agent({ keepAlive: true, maxSockets });
  return Object.assign(agent, {
    createConnection(_: unknown, done: (error: Error | null, socket?: Duplex) => void): void {
      open().then((socket) => done(null, connect({ socket, secureContext, host })), done);
    },
  });
}

/**
 * A connection with a client certificate. With `tunnel`, each socket is a stream that it opens, and `server` only
 * names the host that the server's certificate must be for.
 *
 * @param maxSockets Is 1 for a few reads, which then cost a single handshake.
 */
export function tlsConnection(
  server: string,
  identity: ClientIdentity,
  tunnel?: () => Promise<Duplex>,
  maxSockets?: number,
): Connection {
  const secureContext = contexts.get(identity) ?? createSecureContext({ ...identity, ...PARTIAL_CHAINS });
  contexts.set(identity, secureContext);
  const host = new URL(server).hostname;
  // Handshakes cost more than queueing does. An installation holds at most four watches on the plane at a time.
  const agent = tunnel
    ? tunnelAgent(secureContext, host, tunnel, maxSockets)
    : new Agent({ keepAlive: true, maxSockets: maxSockets ?? 6, secureContext });
  const apart: Duplex[] = [];
  return {
    server,
    options: async () => ({ agent }),
    openHttp2:
      tunnel &&
      (async () => {
        const socket = connect({ socket: await tunnel(), secureContext, host, ALPNProtocols: ['h2'] });
        apart.push(socket);
        return socket;
      }),
    close() {
      for (const each of [agent, ...apart]) each.destroy();
    },
  };
}
