/** Reading what is stored of a plane, and the terms that every operation shares. */
export { hashOf } from '../engine/hash.ts';
export { isWorkload } from '../engine/health.ts';
export { planeLease } from '../engine/lock.ts';
export type { DownloadPolicy, Operation, Pace } from '../engine/operation.ts';
export { isOwned, OWNED } from '../engine/ownership.ts';
export { isOwnedByResource, readRecord, requireInstalled, requireRecord } from '../engine/record.ts';
export type { DataStatus } from '../features/data/index.ts';
export { inspectData, START_EMPTY } from '../features/data/index.ts';
export { endpointFault, readAdminKubeconfig, unreachable } from '../features/endpoint/index.ts';
export { MOVE_DATA } from '../features/move/index.ts';
export { runningTags } from '../features/workloads/index.ts';
