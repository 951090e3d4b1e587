import { decodeData, KINDS } from '../../../core/kube/objects.ts';
import { kctl, scratchFile, tryKctl } from '../../support/kctl.ts';
import { merged } from '../../support/operator.ts';
import { describeWithApiServer, waitFor } from '../../support/sandbox.ts';
import { startSimulatedHost } from '../../support/simulated-host.ts';

const NS = 'planes';
const extra = (name) => ({ extraComponents: { [name]: { image: { repository: 'example.com/tool', tag: '1' } } } });

describeWithApiServer('planes with simulated workload status', () => {
  let host;
  let operator;
  beforeAll(async () => {
    // With this gate the server adds a field to a rolling update, which must not stand in the way of OnDelete.
    host = await startSimulatedHost({ flags: { 'feature-gates': 'MaxUnavailableStatefulSet=true' } });
    await host.namespace(NS);
    operator = await host.operator(NS, '--leader-elect-lease-duration', '10s');
  });
  afterAll(async () => {
    await operator?.stop();
    await host?.stop();
  });

  const flags = (name) => ['--kubeconfig', host.kubeconfig, '-n', NS, '--name', name];
  function init(name, ...specs) {
    const resource = { apiVersion: 'kctl.dev/v1alpha1', kind: 'ControlPlane', spec: merged([host.bareSpec, ...specs]) };
    return kctl('init', flags(name), '-f', scratchFile(`${name}.json`, JSON.stringify(resource)));
  }
  async function reconcile(name, ...specs) {
    await host.plane(NS, name).apply(...specs);
    return host.plane(NS, name).until('Ready');
  }

  describe.each([
    ['cli', init],
    ['operator', reconcile],
  ])('the count of a component under the %s', (name, converge) => {
    const ref = { ...KINDS.deployment, namespace: NS, name: `${name}-apiserver` };
    const replicas = async () => (await host.client.get(ref)).spec.replicas;
    const scale = (count) =>
      host.client.request({
        method: 'PATCH',
        path: `/apis/apps/v1/namespaces/${NS}/deployments/${ref.name}/scale`,
        query: { fieldManager: 'autoscaler' },
        contentType: 'application/merge-patch+json',
        body: { spec: { replicas: count } },
      });
    const change = (logLevel) => converge(name, { commonSettings: { logLevel } });

    test("is an autoscaler's, also where kctl has applied one before, as its first release always did", async () => {
      await converge(name, { components: { apiServer: { commonSettings: { replicas: 1 } } } });
      if (name === 'operator') await host.plane(NS, name).patch({ suspend: true });
      if (name === 'operator') await host.plane(NS, name).until('Ready', { reason: 'Suspended' });
      await scale(3);
      await converge(name, { suspend: false });
      expect(await replicas()).toBe(3);
      await scale(2);
      await change(3);
      expect(await replicas()).toBe(2);
    });

    test('is brought back from 0', async () => {
      await scale(0);
      if (name === 'cli') {
        const status = await tryKctl('status', flags(name));
        expect(status).toMatchObject({ status: 1, stdout: expect.stringContaining('scaled to 0') });
      }
      await change(4);
      expect(await replicas()).toBe(1);
    });
  });

  test('a component goes only when the one that replaces it is ready', async () => {
    const plane = host.plane(NS, 'swap');
    await reconcile('swap', extra('old'));
    host.hold(NS, 'swap-new');
    await plane.apply(extra('new'));
    await plane.until('Reconciling', { message: /^new: 0 of 1 ready$/ });
    expect(await host.names('deployment', NS)).toContain('swap-old');
    await host.release(NS, 'swap-new');
    await plane.until('Ready');
    expect(await host.names('deployment', NS)).not.toContain('swap-old');
  });

  test('a rolling update says which pods are awaited', async () => {
    await reconcile('roll', extra('new'));
    host.hold(NS, 'roll-new');
    const status = { replicas: 2, updatedReplicas: 1 };
    await host.client.patch(
      { ...KINDS.deployment, namespace: NS, name: 'roll-new' },
      { status },
      { subresource: 'status' },
    );
    await host.plane(NS, 'roll').until('Reconciling', { message: /^new: 1 of 1 ready, 1 pod not updated yet$/ });
  });

  test("etcd's StatefulSet gets a new template only together with OnDelete, and its own strategy back", async () => {
    const etcd = (logLevel) => ({ components: { etcd: { commonSettings: { replicas: 3, logLevel } } } });
    const strategy = async () => (await host.get('statefulSet', NS, 'three-etcd')).spec.updateStrategy;
    await reconcile('three', etcd(2));
    expect(await strategy()).toEqual({ type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1, partition: 0 } });
    host.hold(NS, 'three-etcd');
    await host.plane(NS, 'three').apply(etcd(4));
    await host.plane(NS, 'three').until('Reconciling', { message: /^etcd: the StatefulSet's controller has not seen/ });
    expect(await strategy()).toEqual({ type: 'OnDelete' });
    await host.release(NS, 'three-etcd', 'statefulSet');
    await host.plane(NS, 'three').until('Ready');
    expect((await strategy()).type).toBe('RollingUpdate');
  });

  test("a load balancer's node port is released", async () => {
    const nodePort = async () => (await host.get('service', NS, 'lb-apiserver')).spec.ports[0].nodePort;
    const without = { apiServer: { overrides: { service: { spec: { allocateLoadBalancerNodePorts: false } } } } };
    const balanced = { endpoint: { serviceType: 'LoadBalancer' } };
    await init('lb', { endpoint: { serviceType: 'NodePort' } });
    expect(await nodePort()).toBeGreaterThan(0);
    await init('lb', balanced, { components: without });
    expect(await nodePort()).toBeUndefined();
    await init('lb', balanced);
    expect(await nodePort()).toBeGreaterThan(0);
    await init('lb', balanced, { components: without });
    expect(await nodePort()).toBeUndefined();
  });

  test('an aggregated API with no replicas has no APIServices', async () => {
    const plane = host.plane(NS, 'metrics');
    const served = async () => (await host.names('apiService')).filter((name) => name.endsWith('metrics.k8s.io'));
    const adapter = (replicas) => ({
      components: {
        aggregatedApiServer: { enabled: true, commonSettings: { replicas: 0 } },
        metricsAdapter: { enabled: true, commonSettings: { replicas } },
      },
    });
    await plane.apply(adapter(1));
    await waitFor('the APIServices', async () => (await served()).length === 3);
    await reconcile('metrics', adapter(0));
    expect(await served()).toEqual([]);
  });

  test('controllers are stopped on other data than the recorded, even while the API server is awaited', async () => {
    const plane = host.plane(NS, 'moved');
    const kubeconfig = { name: 'plane', secret: { secretName: 'moved-admin-kubeconfig' } };
    const client = { commonSettings: { volumes: [kubeconfig] } };
    const spec = [extra('client'), extra('bystander'), { extraComponents: { client } }];
    const replicas = async (name) => (await host.get('deployment', NS, `moved-${name}`)).spec.replicas;
    await reconcile('moved', ...spec);
    await plane.patch({ suspend: true });
    await plane.until('Ready', { reason: 'Suspended' });
    const record = JSON.parse(decodeData((await host.get('secret', NS, 'moved-record')).data)['record.json']);
    const stringData = { 'record.json': JSON.stringify({ ...record, dataId: 'of-another-store' }) };
    await host.patch('secret', NS, 'moved-record', { stringData });
    await plane.until('Stalled', { reason: 'ForeignData' });

    host.hold(NS, 'moved-apiserver');
    await plane.apply(...spec, { suspend: false, datastore: { adopt: false }, commonSettings: { logLevel: 3 } });
    await waitFor('the client to be stopped', async () => (await replicas('client')) === 0);
    await host.release(NS, 'moved-apiserver');
    await plane.annotate('kctl.dev/start-empty', '1');
    await plane.until('Stalled', { reason: 'ForeignData', message: /other data than this plane had.*datastore.adopt/ });
    expect([await replicas('client'), await replicas('bystander')]).toEqual([0, 1]);
    await reconcile('moved', ...spec);
    expect(await replicas('client')).toBe(1);
  });

  test("the resource's status has the tags that run beside the release's defaults", async () => {
    const { status } = await reconcile('tags', { components: { etcd: { image: { tag: '3.5.21-0' } } } });
    expect(status.running).toEqual({ etcd: '3.5.21-0', kubernetes: status.release.kubernetes });
    expect(status.release.etcd).toMatch(/^3\.6\./);
  });

  test('status says that the resource is stalled, and that no operator is at work', async () => {
    const status = async (...args) => (await kctl('status', flags('tags'), args)).stdout;
    expect(JSON.parse(await status('-ojson')).operator).toEqual({ applied: true, atWork: true, messages: [] });
    await host.plane(NS, 'tags').patch({ commonSettings: { tolerations: [{ kye: 'a' }] } });
    await host.plane(NS, 'tags').until('Stalled');
    expect(await status()).toMatch(/^Operator: +the resource is stalled, and not applied \(InvalidSpec\): .*kye/m);
    await operator.stop('SIGKILL');
    await waitFor('the lease to be old', async () => /^Operator: +no operator is at work/m.test(await status()));
  });
});
