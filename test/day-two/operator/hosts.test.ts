import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { KubeClient } from '../../../core/kube/client.ts';
import { connect } from '../../../core/kube/connection.ts';
import { loadContext } from '../../../core/kube/kubeconfig.ts';
import { encodeData, KINDS } from '../../../core/kube/objects.ts';
import { reflect } from '../../../core/kube/reflector.ts';
import { freePort } from '../../../sandbox/network.ts';
import { execute } from '../../../sandbox/processes.ts';
import { EXAMPLES, liveObjectsByBothRoutes } from '../../support/examples.ts';
import { startFaultProxy } from '../../support/fault-proxy.ts';
import { scratch } from '../../support/kctl.ts';
import { describeWithApiServer, waitFor } from '../../support/sandbox.ts';
import { startSimulatedHost } from '../../support/simulated-host.ts';

describeWithApiServer('the operator and two API servers, with simulated workload status', () => {
  let home;
  let remote;
  beforeAll(async () => {
    [home, remote] = await Promise.all([startSimulatedHost(), startSimulatedHost()]);
  });
  afterAll(() => Promise.all([home?.stop(), remote?.stop()]));

  describe('a remote host', () => {
    const NS = 'tenant';
    let operator;
    let config;
    const storeKubeconfig = (name, value) =>
      home.client.apply({
        ...KINDS.secret,
        metadata: { name, namespace: NS },
        data: encodeData({ kubeconfig: JSON.stringify(value) }),
      });
    const onRemote = (name) => [remote.bareSpec, { hostCluster: { kubeconfigSecretRef: { name } } }];
    const pointingNowhere = async () => {
      const cluster = { ...config.clusters[0].cluster, server: `https://127.0.0.1:${await freePort('127.0.0.1')}` };
      return { ...config, clusters: [{ ...config.clusters[0], cluster }] };
    };
    beforeAll(async () => {
      config = parse(readFileSync(remote.kubeconfig, 'utf8'));
      await Promise.all([home.namespace(NS), remote.namespace(NS)]);
      operator = await home.operator(NS);
    });
    afterAll(() => operator?.stop());

    test('is refused while its kubeconfig is missing, runs a program or names a file', async () => {
      const plane = home.plane(NS);
      await plane.apply(...onRemote('host'));
      await plane.until('Stalled', {
        message: /hostCluster.kubeconfigSecretRef: no Secret "host" in namespace "tenant"/,
      });
      const withUser = (user) => ({ ...config, users: [{ ...config.users[0], user }] });
      const marker = join(scratch, 'plugin-ran');
      await storeKubeconfig('host', withUser({ exec: { command: 'touch', args: [marker] } }));
      await plane.until('Stalled', { message: /uses user.exec/ });
      await storeKubeconfig('host', withUser({ tokenFile: join(scratch, 'token') }));
      await plane.until('Stalled', { message: /uses user.tokenFile/ });
      expect(existsSync(marker)).toBe(false);
    });

    test('gets the plane, with no owner reference, and is watched, while a host that is down delays nothing', async () => {
      await storeKubeconfig('down', await pointingNowhere());
      const unreachable = home.plane(NS, 'unreachable');
      await unreachable.apply(...onRemote('down'));
      await unreachable.until('Reconciling', { reason: 'Retrying', message: /cannot reach/ });

      await storeKubeconfig('host', config);
      await home.plane(NS).until('Ready');
      expect(await home.names('deployment', NS)).toEqual([]);
      expect((await remote.get('deployment', NS, 'karmada-apiserver')).metadata.ownerReferences).toBeUndefined();
      await remote.delete('deployment', NS, 'karmada-apiserver');
      await waitFor('the Deployment', () => remote.get('deployment', NS, 'karmada-apiserver'));
      await unreachable.delete();
      await unreachable.gone();
    });

    test('gets a copy of a Secret that the spec names, and keeps its own of another', async () => {
      const secret = (name, text) => ({
        ...KINDS.secret,
        metadata: { name, namespace: NS },
        data: encodeData({ text }),
      });
      await Promise.all([home.client.apply(secret('both', 'home')), remote.client.create(secret('both', 'remote'))]);
      await home.plane(NS).patch({ commonSettings: { imagePullSecrets: [{ name: 'both' }, { name: 'beside' }] } });
      for (const text of ['first', 'second']) {
        await home.client.apply(secret('beside', text));
        await waitFor('the copy', async () => atob((await remote.get('secret', NS, 'beside')).data.text) === text);
      }
      expect(atob((await remote.get('secret', NS, 'both')).data.text)).toBe('remote');
    });

    test('has one owner for a plane, which another resource takes only when told to', async () => {
      const theirs = await remote.operator(NS);
      const [first, second] = [home.plane(NS), remote.plane(NS)];
      await second.apply({ deletionPolicy: 'Delete' });
      await second.until('Stalled', { message: /belongs to another ControlPlane/ });
      await second.annotate('kctl.dev/take-over', '1');
      await second.until('Ready');
      await first.until('Stalled', { message: /belongs to another ControlPlane/ });
      await first.annotate('kctl.dev/take-over', '1');
      await first.until('Ready');
      await second.until('Stalled');
      await second.delete();
      await second.gone();
      await theirs.stop();
      expect(await remote.names('deployment', NS)).toEqual(['karmada-apiserver']);
    });

    test('that goes down shows in the status, without a resync', async () => {
      const proxy = await startFaultProxy(remote.kubeconfig);
      await storeKubeconfig('proxied', parse(readFileSync(proxy.flags[1], 'utf8')));
      const plane = home.plane(NS, 'proxied');
      await plane.apply(...onRemote('proxied'), { deletionPolicy: 'Orphan' });
      await plane.until('Ready');
      proxy.stop();
      await plane.until('Ready', { status: 'False', message: /cannot reach/ });
      await plane.delete();
      await plane.gone();
    });

    test('that is gone holds up a deletion until the policy is Orphan', async () => {
      const plane = home.plane(NS);
      await storeKubeconfig('host', await pointingNowhere());
      await plane.until('Reconciling', { reason: 'Retrying' });
      await plane.delete();
      await plane.until('Ready', { status: 'False', message: /gone for good, set spec.deletionPolicy to Orphan/ });
      await plane.patch({ deletionPolicy: 'Orphan' });
      await plane.gone();
    });

    test('has its plane removed though the Secret is deleted just before the resource', async () => {
      await storeKubeconfig('brief', config);
      const plane = home.plane(NS, 'brief');
      await plane.apply(...onRemote('brief'));
      await plane.until('Ready');
      await home.delete('secret', NS, 'brief');
      await plane.delete();
      await plane.gone();
      expect(await remote.names('deployment', NS)).not.toContain('brief-apiserver');
    });
  });

  test('with two replicas, killing the leader in the middle of an install ends in one plane', async () => {
    const NS = await home.namespace('two-replicas');
    const leader = await home.operator(NS);
    const standby = await home.operator(NS);
    home.hold(NS, 'karmada-apiserver');
    const plane = home.plane(NS);
    await plane.apply();
    await waitFor('the keys', () => home.get('secret', NS, 'karmada-keys'));
    expect(standby.logs().map(({ msg }) => msg)).toEqual(['starting', 'standing by']);
    await leader.stop('SIGKILL');
    const keys = await home.get('secret', NS, 'karmada-keys');
    await waitFor('the Deployment', () => home.get('deployment', NS, 'karmada-apiserver'));
    await home.release(NS, 'karmada-apiserver');
    await plane.until('Ready');
    await standby.stop();
    expect((await home.get('secret', NS, 'karmada-keys')).data).toEqual(keys.data);
    const workloads = [
      await home.get('deployment', NS, 'karmada-apiserver'),
      await home.get('statefulSet', NS, 'karmada-etcd'),
    ];
    expect(workloads.map(({ metadata }) => metadata.generation)).toEqual([1, 1]);
  });

  test.each(EXAMPLES)("%s gives the command line's live objects (aggregated APIs at 0 replicas)", async (example) => {
    const { byOperator, byCommand } = await liveObjectsByBothRoutes(example, home, remote);
    expect(byOperator.filter(({ kind }) => kind === 'Deployment').length).toBeGreaterThanOrEqual(6);
    expect(byOperator).toEqual(byCommand);
  });

  test('a watch resumes after a refusal, a reset and a dead connection, with no new list', async () => {
    const namespace = await home.namespace('reflector');
    const proxy = await startFaultProxy(home.kubeconfig);
    const faults = ['429', '500', 'reset', 'hang'];
    proxy.rule = ({ url }) => (url.includes('watch=true') ? faults.shift() : undefined);
    const seen = [];
    const stop = new AbortController();
    const follower = {
      started: () => seen.push('started'),
      changed: ({ type, object }) => seen.push(`${type} ${object.metadata.name}`),
      failed: () => seen.push('failed'),
    };
    const client = new KubeClient(connect(loadContext({ kubeconfig: proxy.flags[1] })));
    const timing = { firstBackoffMs: 1, longestBackoffMs: 10, watchSeconds: 1 };
    const reflecting = reflect(client, { ...KINDS.configMap, namespace }, follower, stop.signal, timing);
    await waitFor('the list', () => seen.length > 0);
    await home.client.create({ ...KINDS.configMap, metadata: { name: 'meanwhile', namespace } });
    await waitFor('the event', () => seen.includes('ADDED meanwhile'));
    stop.abort();
    await reflecting;
    proxy.stop();
    expect(seen).toEqual(['started', 'failed', 'failed', 'failed', 'failed', 'ADDED meanwhile']);
  });

  test('catches up with what it missed across a restart of the API server and a compacted history', async () => {
    // The first has only its watches to recover by. The second also loses its lease, and has to win it again.
    const flags = { watches: ['--no-leader-elect'], elected: ['--leader-elect-lease-duration', '3s'] };
    const operators = await Promise.all(
      Object.entries(flags).map(async ([namespace, args]) => {
        const operator = await home.operator(await home.namespace(namespace), ...args);
        await home.plane(namespace).apply();
        await home.plane(namespace).until('Ready');
        return operator;
      }),
    );
    const [watching, elected] = operators;
    await waitFor('the queue to empty', async () =>
      /active_workers{controller="controlplane"} 0/.test(await watching.metrics()),
    );
    watching.child.kill('SIGSTOP');
    await home.restart(() =>
      waitFor('the lease to be lost', () => elected.output.stderr.includes('no longer leading')),
    );
    for (const namespace of Object.keys(flags)) await home.delete('service', namespace, 'karmada-etcd');
    await home.plane('watches', 'newcomer').apply();
    const { resourceVersion } = await home.client.list({ ...KINDS.service, namespace: 'watches' });
    await execute(['etcdctl', '--endpoints', home.etcdUrl, 'compact', resourceVersion]);
    watching.child.kill('SIGCONT');
    for (const namespace of Object.keys(flags))
      await waitFor('the Service', () => home.get('service', namespace, 'karmada-etcd'));
    await home.plane('watches', 'newcomer').until('Ready');
    for (const operator of operators) expect(await operator.stop()).toMatchObject({ status: 0 });
  });
});
