/**
 * Tells the plane's own data from none and from another's. An API server makes the namespace `kube-system` when it
 * finds a store empty, and nobody can delete that, so its UID names the data wherever that is kept or copied to.
 */

import type { V1ConfigMap } from '@kubernetes/client-node';
import { RefusedError, TimeoutError } from '../../engine/errors.ts';
import type { Operation } from '../../engine/operation.ts';
import { installedPlane } from '../../engine/record.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ApiError, ConnectionError, messageOf } from '../../kube/errors.ts';
import { KINDS } from '../../kube/objects.ts';
import { withTimeLimit } from '../../kube/signals.ts';
import { SYSTEM_NAMESPACE } from '../../model/names.ts';
import type { Datastore, Plane } from '../../model/plane.ts';
import type { Finding, Problem } from '../../model/problems.ts';
import { problem, refusal } from '../../model/problems.ts';
import type { PlaneRecord } from '../../model/record.ts';
import type { Remedy } from '../../model/remedy.ts';
import { reachPlane, readAdminKubeconfig } from '../endpoint/index.ts';
import { etcdPrefix } from '../host/index.ts';

/** Each new value is consent, once, to go on without the data that the plane had. */
export const START_EMPTY = 'kctl.dev/start-empty';

/** Says, from within the data, which keys it was made with. */
export const IDENTITY = { ...KINDS.configMap, namespace: 'kube-system', name: 'kctl-identity' } as const;

export const UNFINISHED_MOVE = problem('a move of the data has not finished', { aim: 'finish it', action: 'install' });

const ANSWER_WITHIN_MS = 5000;

export type DataFault = NonNullable<PlaneRecord['dataFault']>['kind'];

/** The marks by which data is known. */
export interface Marks {
  /** The UID of `kube-system`. It is missing while an API server runs on a store that was emptied under it. */
  readonly dataId?: string;
  /** Whose keys {@link IDENTITY} names, if it is there. */
  readonly keys?: 'ours' | 'others';
  readonly hasKarmada: boolean;
}

export interface DataStatus {
  readonly state: 'ours' | 'unknown' | DataFault;
  readonly message?: string;
  readonly remedies?: readonly Remedy[];
}

/** One etcd member. */
interface KeyReader {
  readLocal(key: string): Promise<string | undefined>;
}

type Reader = Pick<Operation, 'host' | 'id' | 'signal' | 'inHostNetwork'>;

/** A record without `dataId` shows it by an API server that has run, which is recorded no earlier than the data. */
export const hasHadData = ({ dataId, ranImages }: PlaneRecord): boolean =>
  dataId !== undefined || ranImages.apiServer !== undefined;

export async function readMarks(inside: KubeClient, { keyringId }: PlaneRecord): Promise<Marks> {
  const [system, identity, karmada] = await Promise.all([
    inside.get({ ...KINDS.namespace, name: IDENTITY.namespace }),
    inside.get<V1ConfigMap>(IDENTITY),
    inside.get({ ...KINDS.namespace, name: SYSTEM_NAMESPACE }),
  ]);
  const keys = identity && (identity.data?.keyringId === keyringId ? 'ours' : 'others');
  return { dataId: system?.metadata.uid, keys, hasKarmada: karmada !== undefined };
}

/** Needs neither an API server nor a quorum. Both storage encodings hold a string as it is; encryption hides it. */
async function readMarksInEtcd(member: KeyReader, plane: Plane, record: PlaneRecord): Promise<Marks | undefined> {
  const prefix = etcdPrefix(plane);
  const { namespace, name } = IDENTITY;
  const paths = [`namespaces/${namespace}`, `configmaps/${namespace}/${name}`, `namespaces/${SYSTEM_NAMESPACE}`];
  const [system, identity, karmada] = await Promise.all(paths.map((path) => member.readLocal(prefix + path)));
  const isSealed = (value?: string): boolean => !!value?.startsWith('k8s:enc:');
  if (isSealed(system)) return undefined;
  const isOurs = isSealed(identity) || identity?.includes(record.keyringId ?? '');
  return {
    dataId: system?.match(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/)?.[0],
    keys: identity === undefined ? undefined : isOurs ? 'ours' : 'others',
    hasKarmada: karmada !== undefined,
  };
}

/** `undefined` for the plane's own data, and for an empty store of a plane that has had none. */
export function faultOf({ dataId, keys, hasKarmada }: Marks, record: PlaneRecord): DataFault | undefined {
  if (record.dataId !== undefined && dataId === record.dataId) {
    // Another plane has adopted it, and two sets of controllers would contend for it.
    return keys === 'others' && !record.spec.datastore?.adopt ? 'foreign' : undefined;
  }
  if (!keys && !hasKarmada) return hasHadData(record) ? 'lost' : undefined;
  if (record.dataId !== undefined) return 'foreign';
  const isOurs = keys ? keys === 'ours' : record.ranImages.kubeControllerManager !== undefined;
  return isOurs ? undefined : 'foreign';
}

function whereDataIs(datastore: Datastore): string {
  if (datastore.type === 'hostPath') return `folder ${datastore.folder} on etcd's node`;
  return datastore.type === 'external' ? `the external etcd, under ${datastore.prefix},` : "etcd's volume";
}

/** The cause, and the ways on through the front end that owns the plane. */
export function describeFault(fault: DataFault, { datastore }: Plane, record: PlaneRecord): Problem {
  const where = whereDataIs(datastore);
  const about = (message: string, ...remedies: Remedy[]): Problem =>
    problem(message, ...remedies.map((remedy) => ({ ...remedy, owner: record.owner.type })));
  const restore: Remedy =
    datastore.type === 'external'
      ? { aim: "go on once you have put the plane's data back in that etcd", action: 'install' }
      : { aim: 'restore the plane', action: 'restoreOver' };
  const adopt: Remedy = {
    aim: 'go on with the data that is there',
    action: 'set',
    subject: 'datastore.adopt',
    value: 'true',
  };
  if (fault === 'foreign') {
    return hasHadData(record)
      ? about(`${where} holds other data than this plane had`, restore, adopt)
      : about(`${where} holds the data of an earlier plane`, adopt, {
          aim: 'start empty once you have deleted that data',
          action: 'purge',
        });
  }
  return datastore.type === 'emptyDir'
    ? about("the plane's data is gone with etcd's emptyDir volume", { aim: 'start empty', action: 'install' })
    : about(`the plane's data is gone: ${where} holds none of it`, restore, {
        aim: 'start empty',
        action: 'startEmpty',
      });
}

export function faultStatus(fault: DataFault, plane: Plane, record: PlaneRecord): DataStatus {
  const { message, remedies } = describeFault(fault, plane, record);
  return { state: fault, message, remedies };
}

async function readMarksInPlane({ host, id, signal, inHostNetwork }: Reader, plane: Plane, record: PlaneRecord) {
  const kubeconfig = await readAdminKubeconfig(host.with({ signal }), id);
  const reason = new TimeoutError(`no answer within ${ANSWER_WITHIN_MS / 1000} s`);
  return withTimeLimit({ ms: ANSWER_WITHIN_MS, reason, signal: signal ?? host.options.signal }, async (limited) => {
    const inside = await reachPlane({ host: host.with({ signal: limited }), inHostNetwork }, plane, kubeconfig, {
      record,
      maxSockets: 1,
    });
    return readMarks(inside.with({ retries: 0 }), record).finally(() => inside.connection.close());
  });
}

/**
 * Looks at the plane's data, and writes nothing. Where it cannot be seen, what the last run found stands.
 *
 * @param member Is asked in place of the API server.
 */
export async function inspectData(reader: Reader, record: PlaneRecord, member?: KeyReader): Promise<DataStatus> {
  const plane = installedPlane(reader.id, record);
  const found = (fault: DataFault): DataStatus => faultStatus(fault, plane, record);
  try {
    const marks =
      (member && (await readMarksInEtcd(member, plane, record))) ?? (await readMarksInPlane(reader, plane, record));
    const fault = faultOf(marks, record);
    if (fault) return found(fault);
    if (!record.dataFault) return { state: 'ours' };
    const remedy: Remedy = { aim: 'start the controllers again', action: 'install', owner: record.owner.type };
    return { state: 'ours', message: 'the data is back', remedies: [remedy] };
  } catch (error) {
    reader.signal?.throwIfAborted();
    if (![ApiError, ConnectionError, RefusedError, TimeoutError].some((type) => error instanceof type)) throw error;
    return record.dataFault ? found(record.dataFault.kind) : { state: 'unknown', message: messageOf(error) };
  }
}

/** Nothing for data that is the plane's own, or cannot be seen. */
export function dataFindings({ state, message = '', remedies = [] }: DataStatus): Finding[] {
  return state === 'lost' || state === 'foreign' ? [refusal(problem(message, ...remedies))] : [];
}

/** A part of a copy has the marks of the whole. */
export function assertNotMoving({ chosen }: PlaneRecord): void {
  if (chosen.moving) throw new RefusedError(UNFINISHED_MOVE);
}
