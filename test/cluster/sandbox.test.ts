import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { KARMADA_PROGRAMS, karmadaImageName } from '../../sandbox/images/catalogue.ts';
import { execute, startDaemon } from '../../sandbox/processes.ts';
import { keeperRuns, runningSandbox } from '../../sandbox/state.ts';
import {
  auditEvents,
  describeWithApiServer,
  describeWithPods,
  loadImage,
  pushImage,
  sandbox,
  startApiServer,
  waitFor,
} from '../support/sandbox.ts';

const namespace = `sandbox-${process.pid}`;
const kubectl = (...args) => execute(['kubectl', '--namespace', namespace, ...args]);
const create = (object) =>
  execute(['kubectl', '--namespace', namespace, 'create', '-f-'], { input: JSON.stringify(object) });

const packedTag = (key) => parse(readFileSync(sandbox.specFile, 'utf8')).spec.components[key].image.tag;

/** Resolves, once the pod has ended or cannot get its image, to its log or to that reason. */
async function runPod(name, container, spec = {}) {
  const securityContext = { runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532 };
  const containers = [{ name, securityContext: { readOnlyRootFilesystem: true }, ...container }];
  const pod = { restartPolicy: 'Never', securityContext, containers, ...spec };
  await create({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: pod });
  const { waiting } = await waitFor(`pod ${name}`, async () => {
    const { state } = JSON.parse(await kubectl('get', 'pod', name, '-ojson')).status.containerStatuses[0];
    return (state.terminated || /Image/.test(state.waiting?.reason)) && state;
  });
  return waiting?.message ?? kubectl('logs', name);
}

describeWithApiServer('the sandbox', () => {
  test("audits a user's requests, and not those of its own components", async () => {
    await kubectl('get', 'configmaps');
    const event = await waitFor('the event', () =>
      auditEvents().find(({ requestURI }) => requestURI.includes(`/${namespace}/`)),
    );
    expect(event).toMatchObject({ user: { username: 'admin' }, userAgent: expect.stringMatching(/^kubectl/) });
    expect(auditEvents().filter(({ userAgent }) => /^kube(let|-)/.test(userAgent))).toEqual([]);
  });

  test('starts a further API server, whose data is its own and survives a restart', async () => {
    const server = await startApiServer();
    const remote = (...args) => kubectl('--kubeconfig', server.kubeconfig, ...args);
    try {
      await remote('create', 'namespace', 'only-there');
      await server.restart(() => expect(remote('get', 'namespaces')).rejects.toThrow(/refused/));
      expect(await remote('get', 'namespaces')).toContain('only-there');
      expect(await kubectl('get', 'namespaces')).not.toContain('only-there');
    } finally {
      await server.stop();
    }
    expect(existsSync(server.kubeconfig)).toBe(false);
  });

  test('runs beside another, which leaves nothing behind when its runner is killed', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'kctl-'));
    const script = "await (await import('./sandbox/lifecycle.ts')).up(process.argv[1]); setInterval(() => {}, 1000)";
    const env = { ...process.env, KCTL_SANDBOX_PROGRAMS: '' };
    const logs = mkdtempSync(join(tmpdir(), 'kctl-'));
    const runner = startDaemon(['node', '--import', 'tsx', '--input-type=module', '-e', script, folder], logs, env);
    const other = await waitFor('the other sandbox', () => runningSandbox(folder), runner.assertRunning).finally(
      async () => {
        await runner.stop();
        rmSync(logs, { recursive: true });
      },
    );
    // It finds our programs on PATH, and they need the same libraries there.
    expect({ ...other.toolbox.env, PATH: '' }).toEqual({ ...runningSandbox().toolbox.env, PATH: '' });
    await waitFor('its keeper to finish', () => !keeperRuns(other));
    expect([folder, `/proc/${other.machinePid}`, ...other.cgroups].filter(existsSync)).toEqual([]);
    expect(await kubectl('get', '--raw', '/readyz')).toBe('ok');
  });

  test('leaves a folder with other files alone', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'kctl-'));
    const env = { ...process.env, KCTL_SANDBOX_DIR: folder };
    const main = (action) => execute(['node', '--import', 'tsx', 'sandbox/main.ts', action], { env });
    writeFileSync(join(folder, 'notes'), 'mine');
    await expect(main('up')).rejects.toThrow(/holds other files/);
    await main('down');
    expect(readFileSync(join(folder, 'notes'), 'utf8')).toBe('mine');
    rmSync(folder, { recursive: true });
  });
});

describeWithPods("the sandbox's node", () => {
  const image = 'sandbox.invalid/shell:1';
  beforeAll(async () => {
    await loadImage(image, { shell: true });
    await kubectl('create', 'namespace', namespace);
    await waitFor('the service account', () => kubectl('get', 'serviceaccount', 'default'));
  });
  afterAll(() => kubectl('delete', 'namespace', namespace, '--wait=false'));

  test('gives a claim a volume that a user other than root can write, and removes it with the claim', async () => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '5Gi' } } };
    await create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec });
    const command = ['sh', '-c', 'echo written >/data/file && cat /data/file'];
    const container = { image, command, volumeMounts: [{ name: 'data', mountPath: '/data' }] };
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    expect(await runPod('writer', container, { volumes })).toBe('written\n');
    await kubectl('delete', 'pod/writer', 'pvc/data');
    await waitFor('the volume to go', async () => !(await kubectl('get', 'pv')).includes(`${namespace}/data`));
  });

  test('does not resize a pod in place, which would crash its kubelet', async () => {
    const asking = (memory) => ({ name: 'resized', resources: { limits: { memory } } });
    const containers = [{ ...asking('32Mi'), image, command: ['sleep', '600'] }];
    const spec = { terminationGracePeriodSeconds: 1, containers };
    await create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'resized' }, spec });
    await kubectl('wait', 'pod/resized', '--for=condition=Ready', '--timeout=3m');
    const patch = JSON.stringify({ spec: { containers: [asking('64Mi')] } });
    const resize = kubectl('patch', 'pod/resized', '--subresource=resize', '--patch', patch);
    await expect(resize).rejects.toThrow(/node without support for resize/);
  });

  test('resolves Services under both domains and in reverse, and nothing outside', async () => {
    const names = `kubernetes.default.svc.cluster.local kubernetes.default.svc.${sandbox.otherDnsDomain} 10.96.0.1 outside.invalid`;
    const log = await runPod('dns', { image, command: ['sh', '-c', `for name in ${names}; do nslookup $name; done`] });
    expect(log).toMatch(/cluster\.local\nAddress: 10\.96\.0\.1\n/);
    expect(log).toMatch(/corp\.example\nAddress: 10\.96\.0\.1\n/);
    expect(log).toContain('name = kubernetes.default.svc.cluster.local');
    expect(log).toContain('outside.invalid: NXDOMAIN');
  });

  test('lets a pod reach the API through its Service, with only the rights of its account', async () => {
    await loadImage('sandbox.invalid/kubectl:1', {
      programs: { '/bin/kubectl': (await execute(['sh', '-c', 'command -v kubectl'])).trim() },
    });
    const log = await runPod('client', { image: 'sandbox.invalid/kubectl:1', command: ['kubectl', 'get', 'secrets'] });
    expect(log).toContain(`User "system:serviceaccount:${namespace}:default" cannot list resource "secrets"`);
  });

  test('pulls from its registry only with a pull secret, and follows a moved tag', async () => {
    const { host, username, password } = sandbox.registry;
    const credentials = [`--docker-server=${host}`, `--docker-username=${username}`, `--docker-password=${password}`];
    await kubectl('create', 'secret', 'docker-registry', 'pull', ...credentials);
    const push = (text) => pushImage(`${namespace}/app:1`, { shell: true, files: { '/marker': { text } } });
    const container = { image: await push('first'), imagePullPolicy: 'Always', command: ['cat', '/marker'] };
    const withSecret = { imagePullSecrets: [{ name: 'pull' }] };
    expect(await runPod('anonymous', container)).toMatch(/no basic auth credentials|401/);
    expect(await runPod('first', container, withSecret)).toBe('first');
    await push('second');
    expect(await runPod('second', container, withSecret)).toBe('second');
  });

  test.each([
    ['etcd', 'etcd'],
    ['kube-apiserver', 'apiServer'],
    ['kube-controller-manager', 'kubeControllerManager'],
  ])('has an image of %s in the version that the spec file names, with no shell', async (program, key) => {
    const tag = packedTag(key);
    const packed = `registry.k8s.io/${program}:${tag}`;
    const [version] = await Promise.all([
      runPod(program, { image: packed, command: [program, '--version'] }),
      runPod(`${program}-shell`, { image: packed, command: ['sh'] }),
    ]);
    expect(version).toContain(tag.split('-')[0]);
    expect(await kubectl('get', 'pod', `${program}-shell`, '-oyaml')).toContain('executable file not found');
  });

  test('starts kube-apiserver only with the capability that the published program carries', async () => {
    const run = (name, add) =>
      runPod(name, {
        image: `registry.k8s.io/kube-apiserver:${packedTag('apiServer')}`,
        command: ['kube-apiserver', '--version'],
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'], add } },
      });
    const [refused, allowed] = await Promise.all([run('without', []), run('with', ['NET_BIND_SERVICE'])]);
    expect(refused).toContain('exec /usr/local/bin/kube-apiserver: operation not permitted');
    expect(allowed).toContain(packedTag('apiServer'));
  });

  test('has etcd 3.5 or later, with etcdutl', async () => {
    const tag = packedTag('etcd');
    expect(Number(tag.split('.')[1])).toBeGreaterThanOrEqual(5);
    const container = { image: `registry.k8s.io/etcd:${tag}`, command: ['/usr/local/bin/etcdutl', 'version'] };
    expect(await runPod('etcdutl', container)).toContain(`etcdutl version: ${tag.split('-')[0]}`);
  });

  test("has each of Karmada's images, with a shell and its program, a stand-in unless the real ones were given", async () => {
    const starts = KARMADA_PROGRAMS.map((program) =>
      runPod(program, {
        image: karmadaImageName(program),
        command: ['sh', '-c', `test -x /bin/${program} && head -c 4 /bin/${program}`],
      }),
    );
    const start = expect.stringMatching(sandbox.realKarmada ? /^.ELF/ : /^#!/);
    expect(await Promise.all(starts)).toEqual(Array(9).fill(start));
  });
});
