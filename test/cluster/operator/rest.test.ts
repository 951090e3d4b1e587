import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { pino } from 'pino';
import { encodeData, KINDS } from '../../../core/kube/objects.ts';
import { CONTROLLERS } from '../../../operator/controllers.ts';
import { Manager } from '../../../operator/runtime/manager.ts';
import { scrape } from '../../../operator/runtime/metrics.ts';
import { crd } from '../../support/crd-bundle.ts';
import { kubeconfigSecret, serveClusters, startMember } from '../../support/members.ts';
import { testResource } from '../../support/operator.ts';
import { kubectlWith } from '../../support/plane.ts';
import { describeWithApiServer, waitFor } from '../../support/sandbox.ts';
import { startSimulatedHost } from '../../support/simulated-host.ts';

const NS = 'resting';
const ROLE = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'karmada-view' };

describeWithApiServer('the operator and a plane that has not changed, with simulated workload status', () => {
  let host;
  let inside;
  let plane;
  let operator;

  const checkpoint = async () => (await plane.get()).status.checkpoint;
  const metric = async (series) => Number(series.exec(await operator.metrics())?.[1]);

  /** Does something while no operator runs, and resolves when the next has found the plane ready. */
  async function restartAround(change) {
    await waitFor(
      'a checkpoint',
      async () => (await checkpoint()) && !(await metric(/active_workers{.*plane"} (\d+)/)),
    );
    await operator.stop();
    await change();
    operator = await host.operator(NS, '--workers=2');
    await waitFor('the plane', () => metric(/^kctl_control_plane_ready{name="karmada".*} (\d)/m));
  }

  beforeAll(async () => {
    [host, inside] = await Promise.all([startSimulatedHost(), startSimulatedHost()]);
    await host.namespace(NS, inside);
    operator = await host.operator(NS, '--workers=2');
    plane = host.plane(NS);
    await plane.apply(inside.bareSpec);
    await plane.until('Ready');
  });
  afterAll(async () => {
    await operator?.stop();
    await Promise.all([host?.stop(), inside?.stop()]);
  });

  test('a new operator checks it with few reads and no write, and reports all of it again', async () => {
    let before;
    let since;
    await restartAround(async () => {
      before = await plane.get();
      since = [host, inside].map((server) => server.auditEvents().length);
    });
    const sent = [host, inside].map((server, index) =>
      server
        .auditEvents()
        .slice(since[index])
        .filter(
          ({ userAgent, objectRef }) => userAgent === 'kctl' && objectRef?.name !== before.status.operatorLease.name,
        ),
    );
    // The lists and watches with which an operator starts are for all its planes.
    const toHost = sent[0].filter(({ verb, requestURI }) => verb === 'get' || requestURI.includes('instance'));
    expect(toHost.length).toBeGreaterThan(0);
    expect(toHost.length).toBeLessThanOrEqual(15);
    expect(sent[1].length).toBeGreaterThan(0);
    expect(toHost.length + sent[1].length).toBeLessThanOrEqual(25);
    const isWrite = ({ verb, requestURI }) => !/get|list|watch/.test(verb) && !requestURI.includes('/leases?');
    expect(sent.flat().filter(isWrite)).toEqual([]);
    expect(await plane.get()).toEqual(before);
    const expiry = await metric(/expiry_timestamp_seconds{.*} (\d+)/);
    expect(expiry).toBe(Date.parse(before.status.certificatesExpireAt) / 1000);
  });

  test('drift on the host while no operator ran is repaired', async () => {
    await restartAround(() => host.patch('service', NS, 'karmada-etcd', { spec: { selector: { wrong: 'pods' } } }));
    expect((await host.get('service', NS, 'karmada-etcd')).spec.selector).not.toHaveProperty('wrong');
  });

  test('so is an edit inside the plane', async () => {
    const { data } = await inside.get('configMap', 'kube-public', 'cluster-info');
    await restartAround(() => inside.patch('configMap', 'kube-public', 'cluster-info', { data: { kubeconfig: '' } }));
    expect((await inside.get('configMap', 'kube-public', 'cluster-info')).data).toEqual(data);
  });

  test.each([ROLE, { ...KINDS.configMap, namespace: 'kube-system', name: 'kctl-identity' }])(
    'and the loss of $kind $name',
    async (ref) => {
      await restartAround(async () => inside.client.delete(await inside.client.get(ref)));
      expect(await inside.client.get(ref)).toBeDefined();
    },
  );

  test('a checkpoint that cannot be read is replaced', async () => {
    const damage = ['--subresource=status', '--type=merge', '-p', '{"status":{"checkpoint":"{"}}'];
    await restartAround(() => plane.kubectl('patch', 'kctlcp/karmada', ...damage));
    expect(JSON.parse(await checkpoint())).toMatchObject({ format: 1 });
  });

  test('a plane that drifts during a restart does not wait for its turn', async () => {
    const namespace = await host.namespace('queued');
    for (const name of ['a', 'b', 'c']) await host.plane(namespace, name).apply();
    const order = [];
    const [firstTurn, stop] = [new AbortController(), new AbortController()];
    const reconciler = ({ name }) => ({
      reconcile: async () => void (order.push(name) === 1 && (await once(firstTurn.signal, 'abort'))),
    });
    const running = new Manager({
      client: host.client,
      controllers: [{ ...CONTROLLERS[0], reconciler }],
      settings: { namespaces: [namespace], workers: 1 },
      log: pino({ enabled: false }),
    }).run(stop.signal);
    try {
      await waitFor('the first turn', () => order.length);
      const labels = { 'app.kubernetes.io/managed-by': 'kctl', 'app.kubernetes.io/instance': 'c' };
      await host.client.create({ ...KINDS.configMap, metadata: { name: 'c-drifted', namespace, labels } });
      await waitFor('the event', async () => /priority="change"} 1/.test(await scrape()));
      firstTurn.abort();
      await waitFor('every turn', () => order.length === 3);
      expect(order).toEqual(['a', 'c', 'b']);
    } finally {
      for (const each of [firstTurn, stop]) each.abort();
      await running;
    }
  });

  test("monitors follow when the Prometheus Operator's CRDs have come meanwhile", async () => {
    await plane.apply(inside.bareSpec, { monitoring: { enabled: true } });
    await plane.until('Ready');
    await restartAround(async () => {
      await plane.kubectl.apply(crd('monitoring.coreos.com', 'PodMonitor', 'podmonitors', { versions: ['v1'] }));
      await plane.kubectl.apply(
        crd('monitoring.coreos.com', 'PrometheusRule', 'prometheusrules', { versions: ['v1'] }),
      );
      await waitFor('the kinds', () => plane.kubectl.get('podmonitors,prometheusrules'));
    });
    expect(await plane.kubectl('get', 'prometheusrules', '-oname')).toMatch(/\/karmada/);
  });

  test('planes on a host that hangs say so, and the others are repaired meanwhile', async () => {
    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on('error', () => {})));
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    const kubeconfig = readFileSync(inside.kubeconfig, 'utf8').replace(
      inside.url,
      `https://127.0.0.1:${silent.address().port}`,
    );
    const names = ['a', 'b', 'c', 'd'].map((name) => `hanging-${name}`);
    try {
      await host.client.create({
        ...KINDS.secret,
        metadata: { name: 'silent', namespace: NS },
        data: encodeData({ kubeconfig }),
      });
      const spec = { hostCluster: { kubeconfigSecretRef: { name: 'silent' } } };
      for (const name of names) await host.plane(NS, name).apply(spec);
      await waitFor('connections', () => sockets.length > 0);
      await host.delete('service', NS, 'karmada-etcd');
      await waitFor('the Service', () => host.get('service', NS, 'karmada-etcd'));
      for (const name of names)
        await host.plane(NS, name).until('Reconciling', { reason: 'Retrying', message: /no answer within 10 s/ });
    } finally {
      for (const socket of sockets) socket.destroy();
      silent.close();
    }
  });

  test("a pull member's agent that was deleted meanwhile comes back", async () => {
    const member = await startMember();
    const agents = () => member.kubectl('get', 'deployments', '-A', '-oname');
    try {
      const kubectl = kubectlWith('--kubeconfig', inside.kubeconfig);
      await kubectl.apply(crd('work.karmada.io', 'Work', 'works'));
      await serveClusters(kubectl);
      await plane.kubectl.apply(kubeconfigSecret('far', readFileSync(member.kubeconfig, 'utf8')));
      const resource = testResource('MemberCluster', NS, 'far', { kubeconfig: host.kubeconfig });
      await resource.apply({
        controlPlaneRef: { name: 'karmada' },
        kubeconfigSecretRef: { name: 'far' },
        mode: 'pull',
      });
      await waitFor('the agent', agents);
      // The member stays joined, and only the plane's own runs look after it.
      await resource.delete();
      await resource.gone();
      await restartAround(() => {});
      await restartAround(() => member.kubectl('delete', 'deployments', '-A', '--all'));
      expect(await agents()).toBe('deployment.apps/karmada-agent-far\n');
    } finally {
      await member.stop();
    }
  });
});
