import type { V1Secret } from '@kubernetes/client-node';
import { RefusedError, TimeoutError } from '../../engine/errors.ts';
import type { Operation } from '../../engine/operation.ts';
import { assertOwned } from '../../engine/ownership.ts';
import { readRecord, requireRecord } from '../../engine/record.ts';
import { type ClientOptions, KubeClient } from '../../kube/client.ts';
import { ApiError, ConnectionError, messageOf } from '../../kube/errors.ts';
import { parseContext } from '../../kube/kubeconfig.ts';
import { decodeData, KINDS } from '../../kube/objects.ts';
import { childController, withTimeLimit } from '../../kube/signals.ts';
import { sleep } from '../../kube/sleep.ts';
import { type ClientIdentity, tlsConnection } from '../../kube/tls-connection.ts';
import type { Connection } from '../../kube/transport.ts';
import type { PlaneId } from '../../model/names.ts';
import { planeObjectNames } from '../../model/names.ts';
import type { Plane } from '../../model/plane.ts';
import { problem } from '../../model/problems.ts';
import type { PlaneRecord } from '../../model/record.ts';
import { internalUrl } from '../../pki/credentials.ts';
import { apiServerTunnel } from './tunnel.ts';

/** How long each route has to itself before the next is tried beside it. */
const HEAD_START_MS = 300;
const PROBE_TIMEOUT_MS = 10_000;
const ENDPOINT_TIMEOUT_MS = 5000;

const causeOf = (error: Error): string => (error instanceof ApiError ? error.message : messageOf(error.cause ?? error));

function parseAdminKubeconfig(plane: PlaneId, text: string): { server: string; identity: ClientIdentity } {
  const { cluster, user } = parseContext(text, planeObjectNames(plane).adminKubeconfig);
  const identity = decodeData({
    ca: cluster['certificate-authority-data'] ?? '',
    cert: user['client-certificate-data'] ?? '',
    key: user['client-key-data'] ?? '',
  }) as Record<keyof ClientIdentity, string>;
  return { server: cluster.server, identity };
}

/**
 * A client for the plane, by the first route that answers: its Service, its URL, then a port forward.
 * The caller closes its connection. The plane's record is read, unless it is given.
 */
export async function reachPlane(
  { host, inHostNetwork }: Pick<Operation, 'host' | 'inHostNetwork'>,
  plane: Plane,
  adminKubeconfig: string,
  { record, maxSockets }: { readonly record?: PlaneRecord; readonly maxSockets?: number } = {},
): Promise<KubeClient> {
  const urlsFirst = inHostNetwork ? [internalUrl(plane)] : [];
  const { server, identity } = parseAdminKubeconfig(plane, adminKubeconfig);
  // The URL of a restored plane may still lead to the one that it was copied from, which has the same keys.
  const ownUrl = (record ?? (await readRecord(host, plane)))?.restore ? [] : [server];
  const routes = [
    ...[...new Set([...urlsFirst, ...ownUrl])].map((url) => tlsConnection(url, identity, undefined, maxSockets)),
    apiServerTunnel(host, plane, identity, maxSockets),
  ];
  const racing = childController(host.options.signal);
  let previous: Promise<unknown> = Promise.reject();
  let winner: Connection | undefined;
  const attempts = routes.map((route, index) => {
    const earlierFailed = previous.then(() => new Promise(() => {})).catch(() => {});
    const attempt = Promise.race([earlierFailed, sleep(index * HEAD_START_MS, racing.signal)]).then(async () => {
      const probe = new KubeClient(route, { signal: racing.signal, retries: 0 });
      await probe.request({ method: 'GET', path: '/api', idleTimeoutMs: PROBE_TIMEOUT_MS });
      return route;
    });
    previous = attempt;
    return attempt;
  });
  try {
    winner = await Promise.any(attempts);
    return new KubeClient(winner, { signal: host.options.signal });
  } catch (error) {
    host.options.signal?.throwIfAborted();
    const { errors } = error as AggregateError;
    const causes = errors.map(causeOf);
    throw new ConnectionError(`the plane at ${server} or by port forward`, new Error(causes.join('; ')));
  } finally {
    racing.abort();
    for (const route of routes) if (route !== winner) route.close();
  }
}

const probe = (route: Connection, options: ClientOptions): Promise<unknown> =>
  new KubeClient(route, options)
    .request({ method: 'GET', path: '/api', idleTimeoutMs: PROBE_TIMEOUT_MS })
    .finally(() => route.close());

/** OpenSSL's codes for a certificate that the plane's CA has not signed. */
const FOREIGN_CERTIFICATE = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_SIGNATURE/;

/** Why the plane does not answer at a URL from here, if it does not. Default: the kubeconfig's own URL. */
export async function faultAt(
  plane: PlaneId,
  adminKubeconfig: string,
  { url, signal }: { readonly url?: string; readonly signal?: AbortSignal },
): Promise<string | undefined> {
  const { server, identity } = parseAdminKubeconfig(plane, adminKubeconfig);
  const reason = new TimeoutError(`no answer in ${ENDPOINT_TIMEOUT_MS / 1000} s`);
  const limit = { ms: ENDPOINT_TIMEOUT_MS, reason, signal };
  try {
    await withTimeLimit(limit, (limited) => probe(tlsConnection(url ?? server, identity), { signal: limited }));
    return undefined;
  } catch (error) {
    signal?.throwIfAborted();
    const { code = '' } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
    return FOREIGN_CERTIFICATE.test(code)
      ? "what answers there has a certificate that is not the plane's, so it ends TLS or has no route for this name"
      : causeOf(error as Error);
  }
}

/**
 * Tries the URL that kubeconfigs point at.
 *
 * @returns Why it cannot be reached from here, where only a port forward answers.
 * @throws ConnectionError when neither does.
 */
export async function endpointFault(host: KubeClient, plane: PlaneId): Promise<string | undefined> {
  const kubeconfig = await readAdminKubeconfig(host, plane);
  const fault = await faultAt(plane, kubeconfig, host.options);
  if (fault) await probe(apiServerTunnel(host, plane, parseAdminKubeconfig(plane, kubeconfig).identity), host.options);
  return fault;
}

export async function readAdminKubeconfig(host: KubeClient, plane: PlaneId): Promise<string> {
  const name = planeObjectNames(plane).adminKubeconfig;
  const secret = await host.get<V1Secret>({ ...KINDS.secret, namespace: plane.namespace, name });
  assertOwned(plane, secret);
  const { kubeconfig } = decodeData(secret?.data);
  if (kubeconfig) return kubeconfig;
  await requireRecord(host, plane);
  throw new RefusedError(
    problem(`plane "${plane.name}" has no kubeconfig now, as it is removed or half installed`, {
      aim: 'get one',
      action: 'install',
    }),
  );
}
