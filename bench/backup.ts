// Times a backup to MinIO against the same by hand, at two sizes of data, with the peak memory of kctl and the operator.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { PAUSE_IMAGE } from '../sandbox/images/catalogue.ts';
import { execute, runScript, waitFor } from '../sandbox/processes.ts';
import { pathsIn, type Sandbox } from '../sandbox/state.ts';
import { type Store, startStore } from '../sandbox/store.ts';
import { startOperator } from './fleet/operator-process.ts';
import { inSandbox } from './in-sandbox.ts';
import { AIM_MIB, etcdOf, fillTo, getObject, MEGABYTES, memoryText, OFF } from './large-plane.ts';
import { KCTL, median, meterIn, ratioLine, secondsOf } from './measure.ts';

const [PLANE, COPY] = ['bench-backup', 'bench-backup-copy'];
const ROUNDS = Number(process.env.KCTL_BENCH_ROUNDS ?? 3);
const AIM_RATIO = 1.5;
const CRDS = fileURLToPath(new URL('../crds', import.meta.url));

const kubectl = (namespace: string, ...args: string[]) => execute(['kubectl', '-n', namespace, ...args]);
const apply = (namespace: string, object: object) =>
  execute(['kubectl', '-n', namespace, 'apply', '-f-'], { input: JSON.stringify(object) });
const untilReady = (namespace: string) =>
  kubectl(namespace, 'wait', '--for=condition=Ready', '--timeout=10m', 'controlplane/karmada');

/** Objects with a random part, which gzip brings to about a third of their size. */
function objects(bytes: number): Buffer {
  const one = () => ({
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'Opaque',
    data: { token: randomBytes(36).toString('base64') },
  });
  const count = Math.ceil(bytes / JSON.stringify(one()).length);
  return Buffer.from(JSON.stringify(Array.from({ length: count }, one))).subarray(0, bytes);
}

/** etcdctl has the shorter way, straight to the pod, and nothing is read back. */
async function byHand(folder: string, store: Store, recipient: string): Promise<void> {
  const { url, tls } = await etcdOf(PLANE);
  for (const name of ['ca', 'cert', 'key'] as const) writeFileSync(join(folder, name), tls[name]);
  const script = `
    etcdctl --endpoints=${url} --insecure-skip-tls-verify --cacert=ca --cert=cert --key=key snapshot save db
    gzip <db | age -r ${recipient} >db.gz.age
    curl -fsS --cacert ${store.caFile} --aws-sigv4 aws:amz:us-east-1:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \\
      -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -T db.gz.age ${store.endpoint}/backups/by-hand`;
  await execute(['bash', '-eo', 'pipefail', '-c', script], { cwd: folder, env: { ...process.env, ...store.keys } });
}

function planeResource({ folder }: Sandbox, backup: object, restoreFrom?: object) {
  const resource = parse(readFileSync(pathsIn(folder).specFile, 'utf8'));
  const [repository, tag] = PAUSE_IMAGE.split(':');
  // A restore takes its shell from the controller manager's image.
  for (const key of OFF) resource.spec.components[key] = { enabled: false };
  resource.spec.components.controllerManager.image = { repository, tag };
  const spec = { ...resource.spec, crds: { none: true }, deletionPolicy: 'Delete', backup, datastore: { restoreFrom } };
  return { ...resource, metadata: { name: 'karmada' }, spec };
}

async function measure(sandbox: Sandbox): Promise<number> {
  const folder = mkdtempSync(join(sandbox.folder, 'bench-'));
  const store = await startStore(sandbox);
  const identity = join(folder, 'identity');
  await execute(['age-keygen', '-o', identity]);
  const recipient = (await execute(['age-keygen', '-y', identity])).trim();
  await kubectl(PLANE, 'apply', '--server-side', '--force-conflicts', '-f', CRDS);
  await kubectl(PLANE, 'wait', '--for=condition=Established', '-f', CRDS);
  for (const name of [PLANE, COPY]) {
    await apply(name, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    const files = [`--from-file=ca.crt=${store.caFile}`, `--from-file=identity=${identity}`];
    const keys = Object.entries(store.keys).map(([key, value]) => `--from-literal=${key}=${value}`);
    await kubectl(name, 'create', 'secret', 'generic', 'store', ...files, ...keys);
  }
  const secret = { name: 'store' };
  const s3 = { url: 's3://backups/kctl', endpoint: store.endpoint, caSecretRef: secret, credentialsSecretRef: secret };
  const backup = { s3, keep: 1, encryptTo: [recipient] };

  const meter = meterIn(folder);
  async function kctl(...args: string[]) {
    const seconds = await secondsOf(() => execute([...meter.node, KCTL[1], ...args, '-n', PLANE]));
    return { seconds, mebibytes: meter.read().peakMiB };
  }
  /** Has a new operator do the work, and gives its peak memory. */
  async function operated(work: () => Promise<unknown>): Promise<number> {
    const operator = await startOperator(KCTL[1], pathsIn(sandbox.folder).kubeconfig, folder);
    await work();
    return (await operator.sample().finally(operator.stop)).peakMiB;
  }
  async function runOnSchedule(megabytes: number): Promise<void> {
    const url = `s3://backups/operator-${megabytes}`;
    await apply(PLANE, planeResource(sandbox, { ...backup, schedule: '@yearly', s3: { ...s3, url } }));
    const status = () => getObject<{ status: object }>(PLANE, 'controlplane/karmada');
    await waitFor('the backup', async () => JSON.stringify((await status()).status).includes(`${url}/karmada-`));
  }
  async function restoreCopy(url: string): Promise<void> {
    await apply(COPY, planeResource(sandbox, backup, { url, identitySecretRef: secret }));
    await untilReady(COPY);
    await kubectl(COPY, 'delete', 'controlplane/karmada');
  }

  await operated(() => apply(PLANE, planeResource(sandbox, backup)).then(() => untilReady(PLANE)));
  let isMet = true;
  for (const megabytes of MEGABYTES) {
    await fillTo(PLANE, megabytes, objects);
    const [own, others] = [[], []] as [{ seconds: number; mebibytes: number }[], number[]];
    for (let round = 0; round < ROUNDS; round++) {
      own.push(await kctl('backup'));
      others.push(await secondsOf(() => byHand(folder, store, recipient)));
    }
    const url = `s3://backups/operator-${megabytes}`;
    const peaks = {
      'kctl backup': Math.max(...own.map(({ mebibytes }) => mebibytes)),
      "the operator's backup": await operated(() => runOnSchedule(megabytes)),
      'kctl restore --dry-run': (await kctl('restore', url, '--dry-run', '--identity', identity)).mebibytes,
      "the operator's restore": await operated(() => restoreCopy(url)),
    };
    const [seconds, handSeconds] = [median(own.map((each) => each.seconds)), median(others)];
    const times = `${megabytes} MB: kctl ${seconds.toFixed(1)} s, by hand ${handSeconds.toFixed(1)} s`;
    console.log(ratioLine(times, seconds / handSeconds, AIM_RATIO));
    for (const [name, mebibytes] of Object.entries(peaks)) console.log(`  ${name}: ${memoryText(mebibytes)}`);
    isMet &&= seconds / handSeconds <= AIM_RATIO && Math.max(...Object.values(peaks)) < AIM_MIB;
  }
  await operated(() => kubectl(PLANE, 'delete', 'controlplane/karmada'));
  await kubectl(PLANE, 'delete', 'namespace', PLANE, COPY);
  await store.stop();
  rmSync(folder, { recursive: true });
  return isMet ? 0 : 1;
}

await runScript(() => inSandbox(import.meta.url, measure));
