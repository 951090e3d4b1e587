import type { Logger } from 'pino';
import type { KubeClient } from '../../core/kube/client.ts';
import type { Kind, KubeObject, ObjectRef } from '../../core/kube/objects.ts';
import type { Requeue } from '../../core/kube/work-queue.ts';
import type { PlaneId } from '../../core/model/names.ts';
import type { ControlPlaneSpec } from '../../core/model/schema.ts';
import type { DownloadPolicy } from '../../core/operations/planes.ts';
import type { CommonStatus } from '../api/conditions.ts';

export type Resource<Spec = unknown, Status = object> = KubeObject<{
  metadata: { namespace: string; uid: string; generation: number };
  spec?: Spec;
  status?: CommonStatus & Status;
}>;

export interface Settings {
  /** Empty for every namespace. */
  readonly namespaces: readonly string[];
  /** A label selector on the operator's own resources. */
  readonly selector?: string;
  readonly workers: number;
  readonly resyncMs: number;
  readonly downloads: DownloadPolicy;
  /** Tells this program from any other build, which may want other objects for the same spec. */
  readonly build: string;
  /** The operator runs in a pod of the cluster that holds the resources. */
  readonly inCluster: boolean;
  /** The Lease that the leader holds. Absent without an election. */
  readonly lease?: { readonly namespace: string; readonly name: string };
}

/** The cluster that runs a plane's pods. */
export interface Host {
  readonly client: KubeClient;
  readonly remote: boolean;
  /** The plane's Services can be reached from here. */
  readonly inHostNetwork: boolean;
}

/** What one reconcile is given. Dependencies last until the next one starts, so each names its own again. */
export interface Context {
  /** For the cluster that holds the resource. */
  readonly client: KubeClient;
  /** Aborts at the reconcile's time limit, and when the operator stops or loses its lease. */
  readonly signal: AbortSignal;
  readonly log: Logger;
  readonly settings: Settings;
  /** Reconciles again when this Secret, ConfigMap or custom resource appears, changes or goes. Call it before reading. */
  dependOn(ref: ObjectRef): void;
  /**
   * Connects to a plane's host, and reconciles again when one of the plane's objects there changes.
   *
   * @throws InputError when the kubeconfig Secret is missing or unusable.
   * @throws ConnectionError when a remote host does not answer. No worker is held meanwhile.
   */
  hostOf(plane: PlaneId, spec: ControlPlaneSpec | undefined): Promise<Host>;
  /** The versions of all that this reconcile depends on so far, as the watches know them. None while a watch fails. */
  versions(): readonly string[] | undefined;
  /** Whether any of that has changed since a time by `performance.now()`, or does so soon. */
  changes(since: number, withinMs: number): Promise<boolean>;
}

/** One is made for each resource, and holds what is remembered between its reconciles, which never overlap. */
export interface Reconciler<Given extends Resource = Resource> {
  /** Gets the resource as just read. It must not wait for anything; a rejection is logged and backed off from. */
  reconcile(resource: Given, context: Context): Promise<Requeue | undefined>;
  /** The resource is gone, or is no longer this operator's. */
  close?(): void;
}

export interface ControllerDefinition {
  readonly type: Kind;
  /** What moves a resource ahead while it waits for its first reconcile, which names its dependencies. */
  firstTopic?(id: PlaneId): string;
  reconciler(id: { readonly name: string; readonly namespace: string }): Reconciler;
}
