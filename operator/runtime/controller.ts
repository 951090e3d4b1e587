import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { messageOf } from '../../core/kube/errors.ts';
import type { KubeObject } from '../../core/kube/objects.ts';
import { type Follower, reflect } from '../../core/kube/reflector.ts';
import { childController } from '../../core/kube/signals.ts';
import { type Aside, type Priority, type Requeue, WorkQueue } from '../../core/kube/work-queue.ts';
import { TimeoutError } from '../../core/operations/errors.ts';
import { hashOf } from '../../core/operations/planes.ts';
import { type Clusters, Dependencies } from './dependencies.ts';
import { metrics, queues } from './metrics.ts';
import type { ControllerDefinition, Reconciler, Resource } from './reconciler.ts';
import { actionsOf, FINALIZER } from './resource-writes.ts';

const RECONCILE_TIMEOUT_MS = 120_000;

const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;

/** Changes with all that a reconcile acts on, and not with the status that it writes. */
function fingerprint(resource: KubeObject): string {
  const { uid, generation, deletionTimestamp, finalizers } = resource.metadata;
  return hashOf([uid, generation, deletionTimestamp, finalizers?.includes(FINALIZER), actionsOf(resource)]);
}

/** Watches the resources of one type, and has each reconciled when it, or what it depends on, changes. */
export class Controller {
  readonly #name: string;
  readonly #queue: WorkQueue;
  /** The fingerprint of each resource that is this operator's. */
  readonly #known = new Map<string, string>();
  readonly #active = new Map<string, { uid: string; reconciler: Reconciler; dependencies: Dependencies }>();
  /** For each resource that awaits its first reconcile, the end of its subscription to the definition's first topic. */
  readonly #unvisited = new Map<string, () => void>();

  /** @param signal Ends the watches, and the reconciles that are under way. */
  constructor(
    readonly definition: ControllerDefinition,
    readonly clusters: Clusters,
    readonly log: Logger,
    readonly signal: AbortSignal,
  ) {
    const controller = definition.type.kind.toLowerCase();
    const labels = { name: controller, controller };
    this.#name = controller;
    this.#queue = new WorkQueue({
      workers: clusters.settings.workers,
      work: (key, aside) => this.#work(key, aside),
      added: () => metrics.adds.inc(labels),
      started: (waitedMs) => metrics.queueTime.observe(labels, waitedMs / 1000),
    });
    queues.set(controller, this.#queue);
    for (const counter of [metrics.errors, metrics.terminalErrors, metrics.timeouts]) counter.inc({ controller }, 0);
  }

  /** Watches one namespace, or all. Resolves once its resources are queued. */
  watch(namespace: string | undefined): Promise<void> {
    const { local, settings } = this.clusters;
    const query = { ...this.definition.type, namespace, labelSelector: settings.selector, metadataOnly: true };
    return new Promise((resolve) => {
      const follower: Follower = {
        replace: (resources) => {
          const listed = new Set(resources.map(keyOf));
          for (const key of this.#known.keys()) {
            if (!listed.has(key) && (!namespace || key.startsWith(`${namespace}/`))) this.#gone(key);
          }
          for (const resource of resources) this.#seen(resource, 'background');
        },
        started: resolve,
        changed: ({ type, object }) => {
          if (type === 'DELETED') this.#gone(keyOf(object));
          else this.#seen(object, 'change');
          local.notify(object);
        },
        failed: (error) => this.log.warn({ kind: query.kind, error: messageOf(error) }, 'a watch failed; trying again'),
      };
      void reflect(local.client, query, follower, this.signal).then(resolve);
    });
  }

  /** Starts nothing more, and resolves when the reconciles that are under way have ended. */
  async stop(): Promise<void> {
    await this.#queue.stop();
    for (const key of this.#active.keys()) this.#forget(key);
  }

  #seen(resource: KubeObject, priority: Priority): void {
    const [key, current] = [keyOf(resource), fingerprint(resource)];
    if (this.#known.get(key) === current) return;
    if (!this.#known.has(key)) this.#listenEarly(key, resource);
    this.#known.set(key, current);
    this.#queue.add(key, priority);
  }

  #listenEarly(key: string, { metadata: { namespace = '', name } }: KubeObject): void {
    const topic = this.definition.firstTopic?.({ namespace, name });
    if (!topic || this.#unvisited.has(key)) return;
    const end = this.clusters.local.subscribe(topic, (priority) => this.#queue.add(key, priority));
    this.#unvisited.set(key, end);
  }

  #gone(key: string): void {
    this.#known.delete(key);
    this.#queue.add(key);
  }

  #forget(key: string): undefined {
    this.#active.get(key)?.reconciler.close?.();
    this.#active.get(key)?.dependencies.close();
    this.#active.delete(key);
  }

  async #work(key: string, aside: Aside): Promise<Requeue | undefined> {
    this.#unvisited.get(key)?.();
    this.#unvisited.delete(key);
    if (!this.#known.has(key)) return this.#forget(key);
    const controller = this.#name;
    const log = this.log.child({ controller, resource: key, reconcileID: randomUUID() });
    const timers = [
      metrics.reconcileTime.startTimer({ controller }),
      metrics.workTime.startTimer({ name: controller, controller }),
    ];
    const limit = childController(this.signal);
    const timer = setTimeout(() => {
      metrics.timeouts.inc({ controller });
      limit.abort(new TimeoutError(`a reconcile took more than ${RECONCILE_TIMEOUT_MS / 1000} s`));
    }, RECONCILE_TIMEOUT_MS);
    try {
      const requeue = await this.#reconcile(key, limit.signal, log, aside);
      metrics.reconciles.inc({ controller, result: requeue?.priority === 'progress' ? 'requeue_after' : 'success' });
      log.debug({ requeue }, 'reconciled');
      return requeue;
    } catch (error) {
      if (this.signal.aborted) return undefined;
      metrics.reconciles.inc({ controller, result: 'error' });
      metrics.errors.inc({ controller });
      metrics.retries.inc({ name: controller, controller });
      log.error({ error: messageOf(error) }, 'reconcile failed; trying again');
      log.debug({ stack: (error as Error | undefined)?.stack }, 'where it failed');
      throw error;
    } finally {
      clearTimeout(timer);
      limit.abort();
      for (const stop of timers) stop();
    }
  }

  async #reconcile(key: string, signal: AbortSignal, log: Logger, aside: Aside): Promise<Requeue | undefined> {
    const { local, settings } = this.clusters;
    const { apiVersion, kind } = this.definition.type;
    const [namespace = '', name = ''] = key.split('/');
    const client = local.client.with({ signal });
    const resource = (await client.get({ apiVersion, kind, namespace, name })) as Resource | undefined;
    if (resource?.metadata.uid !== this.#active.get(key)?.uid) this.#forget(key);
    if (!resource) return undefined;
    const { uid, deletionTimestamp } = resource.metadata;
    const active = this.#active.get(key) ?? {
      uid,
      reconciler: this.definition.reconciler({ name, namespace }),
      dependencies: new Dependencies(this.clusters, (priority) => this.#queue.add(key, priority)),
    };
    this.#active.set(key, active);
    const { reconciler, dependencies } = active;
    dependencies.unsubscribe();
    return reconciler.reconcile(resource, {
      client,
      signal,
      log,
      settings,
      dependOn: (ref) => dependencies.dependOn(ref),
      hostOf: (plane, spec) => dependencies.hostOf(plane, spec, { signal, aside, deleting: !!deletionTimestamp }),
      versions: () => dependencies.versions(),
      changes: (since, withinMs) => dependencies.changes(since, withinMs),
    });
  }
}
