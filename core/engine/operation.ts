import type { V1OwnerReference } from '@kubernetes/client-node';
import type { KubeClient } from '../kube/client.ts';
import type { Lease } from '../kube/lease.ts';
import type { PlaneId } from '../model/names.ts';
import type { Observer } from './step.ts';
import { Writer } from './writer.ts';

export interface Pace {
  /** True: wait, by watching, until every step is done or held. False: end when the steps can only wait. */
  readonly wait: boolean;
  /** Lets a run that does not wait try a step again. It is given when the last try began, by `performance.now()`. */
  linger?(since: number): Promise<boolean>;
  /** Ends the run. With a `TimeoutError` as its reason, the error says what was still awaited. */
  readonly signal?: AbortSignal;
}

/** What every operation on a plane is given by its front end. */
export interface Operation extends Pace {
  readonly host: KubeClient;
  readonly id: PlaneId;
  readonly observer?: Observer;
  /** A front end that does not wait keeps one from `planeLease` across runs, or another's would never expire. */
  readonly lease?: Lease;
  /** The plane's Services can be reached from here, as from a pod of the host. */
  readonly inHostNetwork?: boolean;
  /** The user's own variables. A front end that serves others gives none, as its credentials are not theirs. */
  readonly environment?: Readonly<Record<string, string | undefined>>;
  /** A front end that does not wait does long work beside its runs. This throws `BusyError` until the work has ended. */
  readonly detach?: (work: LongWork) => Promise<void>;
}

/** Work that has to wait, such as a transfer. */
export interface LongWork {
  readonly title: string;
  /** It is begun anew when these change. */
  readonly inputs: unknown;
  run(waiting: Operation): Promise<void>;
}

export function doLongWork(operation: Operation, work: LongWork): Promise<void> {
  return operation.detach ? operation.detach(work) : work.run(operation);
}

export interface DownloadPolicy {
  /** Where archives are kept between runs. Left out: nowhere. */
  readonly cacheFolder?: string;
  /** Default: 16 MiB. */
  readonly maxBytes?: number;
  /** For all attempts together. Default: 60 s. */
  readonly timeoutMs?: number;
  /** Asked about the URL and about each redirect. Left out: everything is allowed. */
  allows?(url: URL): boolean;
}

/** Writes to the host as the plane. Objects that are not kept get the owner reference. */
export function hostWriter({ host, id, observer }: Operation, ownerReference?: V1OwnerReference): Writer {
  return new Writer(host, { where: 'host', plane: id, observer, ownerReference });
}
