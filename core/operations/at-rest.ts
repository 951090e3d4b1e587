import type { Operation } from '../engine/operation.ts';
import { installedPlane } from '../engine/record.ts';
import type { Seals } from '../engine/seals.ts';
import { areSealsIntact } from '../engine/seals.ts';
import { reachPlane, readAdminKubeconfig } from '../features/endpoint/index.ts';
import { FEATURES } from '../features/index.ts';
import type { PlaneRecord } from '../model/record.ts';

export type { Seals } from '../engine/seals.ts';
export { SealBook } from '../engine/seals.ts';

/**
 * Whether a run would find nothing to do, for a caller that knows that the plane's objects of the watched kinds are as
 * the last run left them. It only reads, and takes no lease.
 *
 * @param sealed What that run left of the other objects, on the host and in the plane.
 */
export async function isAtRest(
  operation: Operation,
  record: PlaneRecord,
  sealed: Readonly<Record<'host' | 'plane', Seals>>,
): Promise<boolean> {
  const { host, id } = operation;
  const plane = installedPlane(id, record);
  const inside = await reachPlane(operation, plane, await readAdminKubeconfig(host, id), { record, maxSockets: 1 });
  const answers = await Promise.all([
    areSealsIntact(host, sealed.host),
    areSealsIntact(inside, sealed.plane),
    ...FEATURES.map((feature) => feature.isAtRest?.({ operation, plane, record, inside }) ?? true),
  ]).finally(() => inside.connection.close());
  return answers.every(Boolean);
}
