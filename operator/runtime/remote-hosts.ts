import type { V1Secret } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import { KubeClient } from '../../core/kube/client.ts';
import { connect } from '../../core/kube/connection.ts';
import { ApiError, messageOf } from '../../core/kube/errors.ts';
import { parseInlineContext } from '../../core/kube/inline-kubeconfig.ts';
import { decodeData, describeRef, type KubeObject, type ObjectRef } from '../../core/kube/objects.ts';
import { childController, unlessAborted } from '../../core/kube/signals.ts';
import { refuse } from '../../core/model/problems.ts';
import { hashOf } from '../../core/operations/planes.ts';
import { Triggers } from './triggers.ts';

const FIELD = ['hostCluster', 'kubeconfigSecretRef'];
const ANSWER_WITHIN_MS = 10_000;

/** One user's share in a connection. */
export interface RemoteHost {
  readonly triggers: Triggers;
  /**
   * Resolves once the host has answered just now, and its watches have started or failed.
   *
   * @throws ConnectionError
   */
  answers(signal: AbortSignal): Promise<void>;
  release(): void;
}

/** @throws InputError that names the field. */
export function kubeconfigIn(secret: KubeObject<V1Secret> | undefined, ref: ObjectRef, key = 'kubeconfig'): string {
  if (!secret) refuse(FIELD, `no Secret "${ref.name}" in namespace "${ref.namespace}"`);
  return decodeData(secret.data)[key] || refuse(FIELD, `${describeRef(ref)} has no key "${key}"`);
}

/**
 * Connections to remote hosts, with their watches. Resources share one when they have the same kubeconfig and
 * namespace; credentials may be good for no more than that namespace.
 */
export class RemoteHosts {
  readonly #open = new Map<string, { triggers: Triggers; users: number; watch(): void; close(): void }>();

  constructor(
    readonly log: Logger,
    readonly signal: AbortSignal,
  ) {}

  /** @throws InputError for a kubeconfig that the operator does not take. */
  use(kubeconfig: string, source: ObjectRef): RemoteHost {
    const id = hashOf([kubeconfig, source.namespace]);
    const host = this.#open.get(id) ?? this.#connect(kubeconfig, source);
    this.#open.set(id, host);
    host.users++;
    return {
      triggers: host.triggers,
      async answers(signal) {
        const client = host.triggers.client.with({ signal, timeoutMs: ANSWER_WITHIN_MS });
        await client.request({ method: 'GET', path: '/version' }).catch((error) => {
          if (!(error instanceof ApiError)) throw error;
        });
        host.watch();
        await unlessAborted(host.triggers.tried, signal);
      },
      release: () => {
        if (--host.users > 0) return;
        this.#open.delete(id);
        host.close();
      },
    };
  }

  #connect(kubeconfig: string, source: ObjectRef) {
    let client: KubeClient;
    try {
      // The queue does the retrying, so that a host that is down holds no worker for long.
      client = new KubeClient(connect(parseInlineContext(kubeconfig, describeRef(source))), { retries: 1 });
    } catch (error) {
      refuse(FIELD, messageOf(error));
    }
    const watching = childController(this.signal);
    watching.signal.addEventListener('abort', () => client.connection.close());
    const triggers = new Triggers(client, this.log.child({ host: client.connection.server }), true);
    let isWatched = false;
    // Only a host that has answered is watched, so one that hangs costs a single connection.
    const watch = (): void => {
      if (!isWatched) void triggers.watch(source.namespace, watching.signal);
      isWatched = true;
    };
    return { triggers, users: 0, watch, close: () => watching.abort() };
  }
}
