import type { V1Secret } from '@kubernetes/client-node';
import { KINDS, type ObjectRef } from '../../core/kube/objects.ts';
import type { Aside } from '../../core/kube/work-queue.ts';
import type { PlaneId } from '../../core/model/names.ts';
import type { ControlPlaneSpec } from '../../core/model/schema.ts';
import type { Host, Settings } from './reconciler.ts';
import { kubeconfigIn, type RemoteHost, type RemoteHosts } from './remote-hosts.ts';
import { type Listener, objectTopic, planeTopic, type Triggers } from './triggers.ts';

export interface Clusters {
  readonly local: Triggers;
  readonly remote: RemoteHosts;
  readonly settings: Settings;
}

/** What one resource listens to, and the remote host that it keeps open. */
export class Dependencies {
  readonly #subscriptions: { triggers: Triggers; topic: string; end(): void }[] = [];
  readonly #awaiting = new Set<() => void>();
  #remote?: RemoteHost;
  #changedAt = 0;

  constructor(
    readonly clusters: Clusters,
    readonly listener: Listener,
  ) {}

  dependOn(ref: ObjectRef): void {
    for (const triggers of [this.clusters.local, this.#remote?.triggers]) {
      if (triggers) this.#subscribe(triggers, objectTopic(ref));
    }
  }

  /** @param deleting Lets an open connection stand in for a Secret that was deleted along with the resource. */
  async hostOf(
    plane: PlaneId,
    spec: ControlPlaneSpec | undefined,
    { signal, aside, deleting }: { signal: AbortSignal; aside: Aside; deleting: boolean },
  ): Promise<Host> {
    const { local, remote, settings } = this.clusters;
    const named = spec?.hostCluster?.kubeconfigSecretRef;
    if (named) {
      const ref = { ...KINDS.secret, namespace: plane.namespace, name: named.name };
      this.dependOn(ref);
      const secret = await local.client.with({ signal }).get<V1Secret>(ref);
      if (secret || !deleting || !this.#remote) this.#keep(remote.use(kubeconfigIn(secret, ref, named.key), ref));
    } else this.#keep(undefined);
    const triggers = this.#remote?.triggers ?? local;
    this.#subscribe(triggers, planeTopic(plane));
    if (this.#remote) await aside(this.#remote.answers(signal));
    return { client: triggers.client.with({ signal }), remote: !!named, inHostNetwork: !named && settings.inCluster };
  }

  versions(): string[] | undefined {
    if (this.#subscriptions.some(({ triggers }) => !triggers.isCurrent)) return undefined;
    return [...new Set(this.#subscriptions.flatMap(({ triggers, topic }) => triggers.versions.of(topic)))];
  }

  async changes(since: number, withinMs: number): Promise<boolean> {
    if (this.#changedAt < since) {
      await new Promise<void>((resolve) => {
        this.#awaiting.add(resolve);
        setTimeout(resolve, withinMs).unref();
      });
    }
    return this.#changedAt >= since;
  }

  unsubscribe(): void {
    this.#awaiting.clear();
    for (const { end } of this.#subscriptions.splice(0)) end();
  }

  close(): void {
    this.unsubscribe();
    this.#keep(undefined);
  }

  #subscribe(triggers: Triggers, topic: string): void {
    this.#subscriptions.push({ triggers, topic, end: triggers.subscribe(topic, this.#hear) });
  }

  readonly #hear: Listener = (priority) => {
    this.#changedAt = performance.now();
    for (const wake of this.#awaiting) wake();
    this.#awaiting.clear();
    this.listener(priority);
  };

  /** The new share is taken before the old one goes, so that an unchanged connection stays open. */
  #keep(remote: RemoteHost | undefined): void {
    this.#remote?.release();
    this.#remote = remote;
  }
}
