import { readFileSync } from 'node:fs';
import type { KubeClient } from '../../core/kube/client.ts';
import { KINDS, type KubeObject } from '../../core/kube/objects.ts';
import { sleep } from '../../core/kube/sleep.ts';
import { type ControlPlaneSpec, controlPlane } from '../../core/model/schema.ts';
import { customResourceDefinition } from '../../operator/api/definition.ts';
import { RESOURCE_TYPES } from '../../operator/resources.ts';
import { type ApiServer, startApiServer } from '../../sandbox/api-server.ts';
import { KARMADA_VERSION } from '../../sandbox/images/catalogue.ts';
import { say, waitFor } from '../../sandbox/processes.ts';
import { pathsIn, type Sandbox } from '../../sandbox/state.ts';
import { KCTL, median } from '../measure.ts';
import { type OperatorProcess, type Sample, startOperator } from './operator-process.ts';
import {
  DEFAULT_STORAGE_CLASS,
  sharedCaSecret,
  sharedInsideSpec,
  sharedKeys,
  simulateWorkloads,
  startSilentHosts,
  systemClient,
} from './simulation.ts';

const REST_MS = 10_000;
const DRIFTS = 10;
const HANGING = 50;
const NO_PROGRESS_MS = 600_000;
/** The audit log of a large fleet would take gigabytes. */
const SERVER = { flags: { 'audit-log-path': '' } };

export type Figures = Record<string, string | number>;

export interface Fleet {
  readonly count: number;
  /** A `crds.tar.gz` for every plane. */
  readonly bundle?: string;
  /** Another build's `dist/kctl.js`. It gets no troubled restart, which one that waits on a worker would never end. */
  readonly baseline?: string;
}

/** Each look at the metrics costs the operator more in a larger fleet. */
const pollMs = (count: number): number => Math.max(500, count * 2);

const namespaceOf = (index: number): string => `plane-${index}`;

async function createPlanes(host: KubeClient, inside: ApiServer, count: number, bundle?: string): Promise<void> {
  const shared = sharedInsideSpec(inside);
  const spec: ControlPlaneSpec = {
    ...shared,
    version: KARMADA_VERSION,
    // Its configurations and the CRDs' conversion name one plane's Service, so each plane would rewrite them.
    components: { ...shared.components, webhook: { enabled: false } },
    endpoint: { ...shared.endpoint, serviceType: 'ClusterIP' },
    crds: bundle ? { configMapRef: { name: 'bundle' } } : { none: true },
  };
  const binaryData = bundle && { 'crds.tar.gz': readFileSync(bundle, 'base64') };
  const keysOf = await sharedKeys(inside, spec);
  for (let index = 0; index < count; index++) {
    const namespace = namespaceOf(index);
    await host.create({ ...KINDS.namespace, metadata: { name: namespace } });
    // A controller makes it in any real cluster. Without it, each dry run of a pod waits for seconds.
    await host.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } });
    await host.create(sharedCaSecret(inside, namespace));
    await host.create(keysOf(namespace));
    if (binaryData) await host.create({ ...KINDS.configMap, metadata: { name: 'bundle', namespace }, binaryData });
    await waitFor('the CRD', () => host.apply(controlPlane(spec, { namespace }) as KubeObject));
  }
}

/** Resolves when every plane is ready and the queue is empty. */
async function settled(operator: OperatorProcess, count: number): Promise<Sample> {
  for (let best = { ready: 0, at: Date.now() }; Date.now() - best.at < NO_PROGRESS_MS; await sleep(pollMs(count))) {
    const sample = await operator.sample();
    if (sample.readyPlanes === count && sample.busy === 0) return sample;
    if (sample.readyPlanes > best.ready) best = { ready: sample.readyPlanes, at: Date.now() };
  }
  throw new Error('no further plane becomes ready');
}

/** From the answer to a Deployment's deletion until a watch shows its successor. */
async function repairTime(host: KubeClient, namespace: string): Promise<number> {
  const query = { ...KINDS.deployment, namespace, fieldSelector: 'metadata.name=karmada-scheduler' };
  const { items, resourceVersion } = await host.list(query);
  for (const deployment of items) await host.delete(deployment);
  const deletedAt = performance.now();
  for await (const { type } of host.watch(query, resourceVersion)) {
    if (type === 'ADDED') return performance.now() - deletedAt;
  }
  throw new Error(`the scheduler in ${namespace} did not come back`);
}

async function repairTimes(host: KubeClient, count: number, between: () => Promise<unknown>, phase: string) {
  const times: number[] = [];
  for (let index = 0; index < DRIFTS; index++) {
    times.push(await repairTime(host, namespaceOf(Math.floor((index * count) / DRIFTS))));
    await between();
  }
  return { [`${phase}: median (slowest) repair (ms)`]: `${median(times).toFixed()} (${Math.max(...times).toFixed()})` };
}

async function timedStart(start: () => Promise<OperatorProcess>, count: number, phase: string) {
  const began = performance.now();
  const operator = await start();
  const { cpuSeconds, requests, writes, reconciles, errors, peakMiB } = await settled(operator, count);
  const figures: Figures = {
    [`${phase}: wall time (s)`]: ((performance.now() - began) / 1000).toFixed(1),
    [`${phase}: operator's CPU time (s)`]: cpuSeconds.toFixed(1),
    [`${phase}: reconciles (failed)`]: `${reconciles} (${errors})`,
    [`${phase}: requests (not GET)`]: `${requests} (${writes})`,
    [`${phase}: peak memory (MiB)`]: Math.round(peakMiB),
  };
  say(`${count} planes: ${JSON.stringify(figures)}`);
  return { operator, figures };
}

async function troubledRestart(
  server: ApiServer,
  host: KubeClient,
  start: () => Promise<OperatorProcess>,
  count: number,
): Promise<Figures> {
  const silent = await startSilentHosts(host, server, HANGING);
  const began = performance.now();
  const operator = await start();
  await waitFor('a first plane', async () => (await operator.sample()).readyPlanes);
  const meanwhile = await repairTimes(host, count, () => sleep(500), 'Troubled restart');
  while ((await operator.sample()).readyPlanes < count) await sleep(pollMs(count));
  const seconds = (performance.now() - began) / 1000;
  silent.stop();
  await operator.stop();
  return { 'Troubled restart: wall time (s)': seconds.toFixed(1), ...meanwhile };
}

async function measureOn(
  server: ApiServer,
  host: KubeClient,
  logs: string,
  { count, baseline }: Fleet,
): Promise<Figures> {
  const start = () => startOperator(baseline ?? KCTL[1], server.kubeconfig, logs);
  const install = await timedStart(start, count, 'Install');
  const before = await install.operator.sample();
  await sleep(REST_MS);
  const after = await install.operator.sample();
  const drift = await repairTimes(host, count, () => settled(install.operator, count), 'Drift');
  await install.operator.stop();
  const restart = await timedStart(start, count, 'Restart');
  await restart.operator.stop();
  return {
    ...install.figures,
    'At rest: memory (MiB)': Math.round(after.residentMiB),
    'At rest: requests in 10 s': after.requests - before.requests,
    ...drift,
    ...restart.figures,
    ...(!baseline && (await troubledRestart(server, host, start, count))),
  };
}

/** One fleet, on API servers of its own. */
export async function measureFleet(sandbox: Sandbox, fleet: Fleet): Promise<Figures> {
  const [server, inside] = await Promise.all([startApiServer(sandbox, SERVER), startApiServer(sandbox, SERVER)]);
  const host = systemClient(server);
  const simulation = new AbortController();
  try {
    for (const object of [DEFAULT_STORAGE_CLASS, ...RESOURCE_TYPES.map(customResourceDefinition)])
      await host.create(object);
    await createPlanes(host, inside, fleet.count, fleet.bundle);
    simulateWorkloads(host, simulation.signal);
    return await measureOn(server, host, pathsIn(sandbox.folder).logs, fleet);
  } finally {
    simulation.abort();
    host.connection.close();
    await Promise.all([server.stop(), inside.stop()]);
  }
}
