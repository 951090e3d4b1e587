import { hash, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { listMemberCredentials } from '../../../core/features/members/credentials.ts';
import { KubeClient } from '../../../core/kube/client.ts';
import { connect } from '../../../core/kube/connection.ts';
import { loadContext } from '../../../core/kube/kubeconfig.ts';
import { planeBundle } from '../../support/crd-bundle.ts';
import { BARE, scratchFile, set, startKctl } from '../../support/kctl.ts';
import {
  asThePlane,
  editedKubeconfig,
  kubeconfigSecret,
  reportCluster,
  serveClusters,
  startMember,
} from '../../support/members.ts';
import { BARE_SPEC, startOperator, testControlPlane, testResource } from '../../support/operator.ts';
import { decoded, kubectlWith, testNamespace, testPlane } from '../../support/plane.ts';
import { describeWithPods, sandbox, waitFor } from '../../support/sandbox.ts';

const CHANGE = /^(created|configured|deleted) .*/gm;
const failure = (status, text) => ({ status, stderr: expect.stringContaining(text) });

/** Kills the command at its first change, again and again, until a run ends by itself. Gives the number of kills. */
async function killAtEachChange(args) {
  for (let kills = 0; kills < 60; kills++) {
    const { child, output, done } = startKctl(args);
    child.stderr.on('data', () => output.stderr.match(CHANGE) && child.kill('SIGKILL'));
    const { signal, status, stderr } = await done;
    if (signal) continue;
    expect({ status, stderr }).toMatchObject({ status: 0 });
    return kills;
  }
  throw new Error('the command never runs out of changes');
}

// No controller manager runs here, and the member has no node: the tests say what Karmada would report.
describeWithPods('members', () => {
  const plane = testPlane(testNamespace('members'));
  const operated = testPlane(testNamespace('members-operated'));
  const resource = testControlPlane(operated.namespace);
  const id = ['-n', plane.namespace];
  let member;
  let inside;
  let insideOperated;
  let operator;

  const membersOf = async (which) => JSON.parse((await which.tryKctl('status', '-ojson')).stdout).members;
  const leftInMember = async (name) => {
    const kinds = 'namespaces,clusterroles,clusterrolebindings,serviceaccounts,secrets,deployments';
    return member.kubectl('get', kinds, '-A', '-l', `kctl.dev/member=${name}`, '-oname');
  };
  const agentIn = async (kubectl, name) => {
    const selector = `kctl.dev/member=${name},app.kubernetes.io/component=agent`;
    const { items } = await kubectl.get('deployments,secrets', '-A', '-l', selector);
    const named = (text) => items.find(({ metadata }) => metadata.name === text);
    const kubeconfig = decoded(named(`karmada-agent-${name}-credentials`), 'kubeconfig');
    const { users, clusters } = parse(kubeconfig);
    const certificate = new X509Certificate(Buffer.from(users[0].user['client-certificate-data'], 'base64'));
    const { template } = named(`karmada-agent-${name}`).spec;
    return { named, kubeconfig, certificate, server: clusters[0].cluster.server, template, pod: template.spec };
  };
  const credentials = async (options?) => {
    const host = new KubeClient(connect(loadContext({ kubeconfig: sandbox.kubeconfig })));
    return listMemberCredentials(host, plane, options).finally(() => host.connection.close());
  };

  beforeAll(async () => {
    const operate = async () => {
      operator = await startOperator(operated.namespace);
      await resource.apply(BARE_SPEC);
      await resource.until('Ready');
    };
    [member] = await Promise.all([startMember(), plane.init(BARE, '--crds', planeBundle()), operate()]);
    [inside, insideOperated] = await Promise.all([plane.inside(), operated.inside()]);
    expect(await plane.tryKctl('join', 'east', member.flags)).toMatchObject(failure(3, 'does not serve Clusters'));
    await Promise.all([inside, insideOperated].map(serveClusters));
  });
  afterAll(async () => {
    await Promise.all([member?.stop(), operator?.stop()]);
    await Promise.all([resource.abandon(), testResource('MemberCluster', operated.namespace, 'git').abandon()]);
  });

  describe('in push mode', () => {
    test('a join that is killed after each write finishes when run again, and then writes nothing', async () => {
      const flags = ['--labels', 'env=prod,tier=1', '--cluster-provider=acme', '--cluster-zones', 'a,b'];
      const args = ['join', 'east', id, member.flags, flags, '--cluster-region=north'];
      expect(await killAtEachChange(args)).toBeGreaterThan(0);
      expect(await inside.get('cluster', 'east')).toMatchObject({
        metadata: { labels: { env: 'prod', tier: '1' } },
        spec: {
          id: (await member.kubectl.get('namespace', 'kube-system')).metadata.uid,
          syncMode: 'Push',
          apiEndpoint: member.url,
          provider: 'acme',
          region: 'north',
          zones: ['a', 'b'],
        },
      });
      expect(await (await asThePlane(inside, 'east'))('auth', 'can-i', '*', '*')).toBe('yes\n');

      const since = member.auditEvents().length;
      const writes = await plane.writesDuring(async () => {
        expect((await plane.kctl('join', 'east', member.flags, flags)).stderr).not.toMatch(CHANGE);
      });
      expect(writes.filter((write) => !write.includes('leases/'))).toEqual([]);
      const verbs = member
        .auditEvents()
        .slice(since)
        .filter(({ userAgent }) => userAgent === 'kctl')
        .map(({ verb }) => verb);
      expect(new Set(verbs)).toEqual(new Set(['get']));
    });

    test("the record is kept, and does not hold the joining user's key", async () => {
      const secret = await plane.host.get('secret', 'karmada-member-east');
      expect(secret.metadata.annotations).toMatchObject({ 'kctl.dev/format': '1', 'helm.sh/resource-policy': 'keep' });
      const key = parse(readFileSync(member.kubeconfig, 'utf8')).users[0].user['client-key-data'];
      expect(decoded(secret, 'member.json')).not.toContain(key);
    });

    test('flags change one thing each, with no kubeconfig', async () => {
      await plane.kctl('join', 'east', '--labels', 'tier-,team=a', '--cluster-region', '');
      const { metadata, spec } = await inside.get('cluster', 'east');
      expect(metadata.labels).toEqual({ env: 'prod', team: 'a', 'app.kubernetes.io/managed-by': 'kctl' });
      expect([spec.provider, spec.region, spec.zones]).toEqual(['acme', undefined, ['a', 'b']]);
    });

    test('status lists the member, and deinit refuses', async () => {
      await reportCluster(inside, 'east', true);
      expect((await plane.kctl('status')).stdout).toMatch(/\neast +push +yes +v1\.2\.3 +- +https:/);
      expect(await plane.tryKctl('deinit', '--yes')).toMatchObject(failure(3, 'these members are joined: east'));
    });

    test('a name or a cluster that is joined as something else is refused, and so is a weak user', async () => {
      await member.kubectl('create', 'serviceaccount', 'weak');
      await member.kubectl(
        'create',
        'clusterrolebinding',
        'weak',
        '--clusterrole=system:controller:namespace-controller',
        '--serviceaccount=default:weak',
      );
      const token = (await member.kubectl('create', 'token', 'weak')).trim();
      const weak = editedKubeconfig(member.kubeconfig, (_, user) => {
        Object.assign(user, { token, 'client-certificate-data': undefined, 'client-key-data': undefined });
      });
      const refusals = [
        [['west', member.flags], 3, 'is already joined as "east"'],
        [['east', '--cluster-kubeconfig', sandbox.kubeconfig], 3, 'the name "east" belongs to another cluster'],
        [['east', '--mode=pull'], 3, 'joined in push mode, which cannot change'],
        [
          ['east', '--labels=a=b', '--cluster-kubeconfig', scratchFile('weak', weak)],
          3,
          "not a cluster administrator's",
        ],
        [['east', set('components.scheduler.enabled=false')], 2, 'a member has only components.agent and'],
        [['west'], 2, 'is not joined yet; to join it, pass --cluster-kubeconfig'],
      ];
      const writes = await plane.writesDuring(async () => {
        for (const [args, status, text] of refusals) {
          expect(await plane.tryKctl('join', ...args)).toMatchObject(failure(status, text));
        }
      });
      expect(writes.filter((write) => !write.includes('leases/'))).toEqual([]);
    });

    test('each member gets an estimator that can only read, and loses it when that is switched off', async () => {
      const diff = async (enabled) =>
        (await plane.tryKctl('diff', set(`components.schedulerEstimator.enabled=${enabled}`))).stdout;
      expect(await diff(true)).toMatch(/^schedulerEstimator\/east +create$/m);
      await plane.kctl('init', set('components.schedulerEstimator.enabled=true'));
      await plane.kctl('join', 'east');
      expect(await diff(false)).toMatch(/^schedulerEstimator\/east +remove$/m);
      const name = 'karmada-scheduler-estimator-east';
      const { externalName } = (await inside.get('service', name, '-n', 'karmada-system')).spec;
      expect(externalName).toBe(`${name}.${plane.namespace}.svc.cluster.local`);
      const [{ certificate, unconfirmed }] = await credentials();
      expect([new X509Certificate(certificate).checkHost(externalName), unconfirmed]).toEqual([
        externalName,
        undefined,
      ]);
      const kubeconfig = decoded(await plane.host.get('secret', `${name}-credentials`), 'member-kubeconfig');
      const estimator = kubectlWith('--kubeconfig', scratchFile('estimator', kubeconfig));
      await expect(estimator.get('secrets', '-A')).rejects.toThrow('Forbidden');

      await plane.kctl('init', set('components.schedulerEstimator.enabled=false'));
      expect((await plane.objects()).filter((object) => /^(?!pod).*estimator/.test(object))).toEqual([]);
      await expect(inside.get('service', name, '-n', 'karmada-system')).rejects.toThrow('NotFound');
    });

    test('unjoin counts what Karmada will delete, and needs consent', async () => {
      await inside('create', 'namespace', 'karmada-es-east');
      const manifests = ['Deployment', 'Deployment', 'Namespace'].map((kind, index) => ({
        apiVersion: 'v1',
        kind,
        metadata: { name: `object-${index}` },
      }));
      await inside.apply({
        apiVersion: 'work.karmada.io/v1alpha1',
        kind: 'Work',
        metadata: { name: 'work', namespace: 'karmada-es-east' },
        spec: { workload: { manifests } },
      });
      expect(await plane.tryKctl('unjoin', 'east')).toMatchObject(
        failure(2, 'delete 3 propagated objects (Deployment: 2, Namespace: 1) there, and all else in those namespaces'),
      );
      expect(await membersOf(plane)).toMatchObject([{ name: 'east', ready: true }]);
    });

    test("an unjoin that is killed after each write finishes, and leaves the member working for the operator's plane", async () => {
      await operated.kctl('join', 'shared', member.flags);
      const revoked = await asThePlane(inside, 'east');
      expect(await killAtEachChange(['unjoin', 'east', '--yes', id])).toBeGreaterThan(0);
      await waitFor("the plane's objects to go", async () => (await leftInMember('east')) === '');
      await expect(revoked.get('nodes')).rejects.toThrow(/Unauthorized|logged in|Forbidden/);
      expect(await membersOf(plane)).toEqual([]);
      expect((await inside.get('secrets', '-n', 'karmada-cluster')).items).toEqual([]);

      expect(await (await asThePlane(insideOperated, 'shared'))('auth', 'can-i', '*', '*')).toBe('yes\n');
      await member.kubectl.get('serviceaccount', 'karmada-impersonator', '-n', 'karmada-cluster');
      expect((await plane.kctl('unjoin', 'east')).stdout).toBe('There is no member "east"\n');
    });
  });

  describe('through the operator', () => {
    const git = testResource('MemberCluster', operated.namespace, 'git');
    const spec = {
      controlPlaneRef: { name: 'karmada' },
      kubeconfigSecretRef: { name: 'git' },
      labels: { from: 'git' },
    };
    const giveKubeconfig = (edit = (_cluster, _user) => {}) =>
      operated.host.apply(kubeconfigSecret('git', editedKubeconfig(member.kubeconfig, edit)));

    test('a resource stalls on a missing Secret, on a program in it, and on a cluster that is taken', async () => {
      await git.apply(spec, { deletionPolicy: 'Delete' });
      await git.until('Stalled', { reason: 'InvalidSpec', message: /kubeconfigSecretRef: there is no Secret/ });
      await giveKubeconfig((_, user) => Object.assign(user, { exec: { command: 'true' } }));
      await git.until('Stalled', { reason: 'InvalidSpec', message: /may run no program/ });
      await giveKubeconfig();
      await git.until('Stalled', { reason: 'Refused', message: /already joined as "shared"/ });
      await git.delete();
      await git.gone();
      expect(await membersOf(operated)).toMatchObject([{ name: 'shared' }]);
      await operated.kctl('unjoin', 'shared', '--yes');
    });

    test("a resource joins the member, and its status follows the Cluster's", async () => {
      await git.apply(spec);
      await git.until('Ready', { status: 'False', reason: 'ClusterNotReady' });
      expect((await insideOperated.get('cluster', 'git')).metadata.labels.from).toBe('git');
      await reportCluster(insideOperated, 'git', false, 'the lights are out');
      await git.until('Ready', { status: 'False', message: /the lights are out/ });
      await reportCluster(insideOperated, 'git', true);
      expect((await git.until('Ready')).status).toMatchObject({ mode: 'push', kubernetesVersion: 'v1.2.3' });
      expect(await operated.tryKctl('unjoin', 'git', '--yes')).toMatchObject(failure(3, 'MemberCluster "git" owns'));
    });

    test('a changed Secret refreshes the credentials', async () => {
      const further = parse(readFileSync(sandbox.kubeconfig, 'utf8')).clusters[0].cluster['certificate-authority-data'];
      const held = () => insideOperated.get('secret', 'git', '-n', 'karmada-cluster');
      const before = await held();
      await member.kubectl('delete', 'secrets', '-A', '-l', 'kctl.dev/member=git');
      await giveKubeconfig((cluster) => {
        cluster['certificate-authority-data'] = btoa(atob(cluster['certificate-authority-data']) + atob(further));
      });
      await waitFor('the new CA', async () => decoded(await held(), 'caBundle').includes(atob(further)));
      await waitFor('a new token', async () => (await held()).data.token !== before.data.token);
      await waitFor('the token to work', async () => (await asThePlane(insideOperated, 'git')).get('nodes'));
    });

    test('deleting a resource leaves the member joined, unless its policy is Delete', async () => {
      await git.delete();
      await git.gone();
      // The binding names the resource that owns the member.
      expect((await operated.kctl('join', 'git')).stderr.match(CHANGE)).toEqual([
        expect.stringMatching(/^configured ClusterRoleBinding kctl-karmada-\w+ in the member$/),
      ]);

      await git.apply(spec, { deletionPolicy: 'Delete' });
      await git.until('Ready');
      await operated.host('delete', 'secret', 'git');
      await git.delete();
      await git.gone();
      expect(await membersOf(operated)).toEqual([]);
      await waitFor("the plane's objects to go", async () => (await leftInMember('git')) === '');
      await waitFor(
        'the shared namespace to go',
        async () => !/karmada/.test(await member.kubectl('get', 'namespaces')),
      );
    });

    test("token create prints a line whose token can ask for a certificate, and pins the plane's CA", async () => {
      const { stdout, stderr } = await operated.kctl('token', 'create', '--ttl', '5m');
      await operator.stop();
      const [, server, token, pin] = /^karmadactl register (\S+) --token (\S+) \S+-hash (\S+)/.exec(stdout);
      expect(stderr).toContain("become the plane's administrator");
      const admin = scratchFile('operated', (await operated.kctl('kubeconfig')).stdout);
      const config = editedKubeconfig(admin, (cluster, user) => {
        const ca = new X509Certificate(atob(cluster['certificate-authority-data']));
        expect(pin).toBe(`sha256:${hash('sha256', ca.publicKey.export({ type: 'spki', format: 'der' }))}`);
        expect(cluster.server).toBe(`https://${server}`);
        Object.assign(user, { token, 'client-certificate-data': undefined, 'client-key-data': undefined });
      });
      const bootstrapper = kubectlWith('--kubeconfig', scratchFile('bootstrapper', config));
      const ask = () => bootstrapper('auth', 'can-i', 'create', 'certificatesigningrequests');
      expect(await waitFor('the token to be known', ask)).toBe('yes\n');
      const secret = await insideOperated.get('secret', `bootstrap-token-${token.slice(0, 6)}`, '-n', 'kube-system');
      const lifetimeMs = Date.parse(decoded(secret, 'expiration')) - Date.parse(secret.metadata.creationTimestamp);
      expect(Math.round(lifetimeMs / 60_000)).toBe(5);
    });
  });

  describe('in pull mode', () => {
    test("the host can join with a running agent, and unjoining it leaves the plane's objects alone", async () => {
      const lasting = async () => (await plane.objects()).filter((object) => !/estimator|^lease/.test(object));
      const before = await lasting();
      await plane.kctl('join', 'host', '--mode=pull', '--cluster-kubeconfig', sandbox.kubeconfig, '--timeout=200s');
      expect(await membersOf(plane)).toMatchObject([{ name: 'host', mode: 'pull', ready: true }]);
      expect(await credentials()).toMatchObject([{ member: 'host', component: 'agent', unconfirmed: undefined }]);
      await plane.kctl('unjoin', 'host', '--yes');
      expect(await lasting()).toEqual(before);
    });

    test('the agent has its own certificate and narrow rights', async () => {
      await plane.kctl('join', 'edge', '--mode=pull', member.flags, '--no-wait', set('components.agent.extraArgs.v=5'));
      const { kubeconfig, certificate } = await agentIn(member.kubectl, 'edge');
      expect(certificate.subject).toBe('O=system:karmada:agents\nCN=system:karmada:agent:edge');
      const agent = kubectlWith('--kubeconfig', scratchFile('agent', kubeconfig));
      await agent.get('works', '-n', 'karmada-es-edge');
      for (const denied of [
        ['secrets', '-n', 'karmada-cluster'],
        ['works', '-n', 'karmada-es-east'],
      ]) {
        await expect(agent.get(denied)).rejects.toThrow('Forbidden');
      }
    });

    test('diff shows what a change would do to the agent', async () => {
      const [same, other] = await Promise.all([
        plane.tryKctl('diff'),
        plane.tryKctl('diff', '--image-pull-policy', 'agent=Never'),
      ]);
      expect([same.stdout, other.status]).toEqual(['no difference\n', 1]);
      expect(other.stdout).toMatch(/karmada-agent-edge in the member\n.*imagePullPolicy: "IfNotPresent" -> "Never"/);
      expect(other.stdout).toMatch(/^agent\/edge +restart/m);
    });

    test("the plane's settings, its endpoint and a new certificate reach the agent", async () => {
      const before = await agentIn(member.kubectl, 'edge');
      await plane.createPullSecret('regcred');
      const url = before.server.replace(sandbox.nodeAddress, 'localhost');
      const { stderr } = await plane.kctl(
        'init',
        ['--image-pull-policy', 'agent=Never'],
        set(
          'components.agent.commonSettings.imagePullSecrets=[regcred,karmada-keys]',
          'components.agent.image.repository=mirror.example/agent',
          'pki.certificateLifetime=30d',
          `endpoint.url=${url}`,
          `endpoint.hosts=[${sandbox.nodeAddress}]`,
        ),
      );
      const after = await agentIn(member.kubectl, 'edge');
      expect(after.pod.containers[0]).toMatchObject({
        image: 'mirror.example/agent:v1.18.2',
        imagePullPolicy: 'Never',
        args: expect.arrayContaining(['--v=5']),
      });
      expect(after.named('regcred').data).toEqual((await plane.host.get('secret', 'regcred')).data);
      expect(after.named('karmada-keys')).toBeUndefined();
      expect(stderr).toContain('there is no pull secret "karmada-keys"');
      expect(after.server).toBe(url);
      expect(Date.parse(after.certificate.validTo)).toBeLessThan(Date.parse(before.certificate.validTo));
      expect(after.template.metadata.annotations).not.toEqual(before.template.metadata.annotations);
      expect(await credentials()).toMatchObject([
        { certificate: after.certificate.toString(), unconfirmed: expect.stringContaining('0 of 1 ready') },
      ]);

      await plane.kctl('init', '--unset', 'components.agent.commonSettings.imagePullSecrets');
      expect((await agentIn(member.kubectl, 'edge')).named('regcred')).toBeUndefined();
      expect((await plane.kctl('init')).stderr).not.toMatch(CHANGE);
    });

    test('a member that is down is a warning to the plane, and goes only by force, which says what stays', async () => {
      await member.stop();
      expect((await plane.kctl('init')).stderr).toContain(
        `warning: member "edge" is not up to date: cannot reach ${member.url}`,
      );
      expect(await credentials()).toMatchObject([
        { certificate: expect.stringContaining('BEGIN'), unconfirmed: expect.stringContaining('cannot reach') },
      ]);
      await inside(
        'patch',
        'cluster',
        'edge',
        '--type=merge',
        '-p',
        '{"metadata":{"finalizers":["karmada.io/cluster-controller"]}}',
      );
      expect(await plane.tryKctl('unjoin', 'edge', '--yes')).toMatchObject(
        failure(3, 'to go on without it, pass --force'),
      );
      expect((await inside.get('cluster', 'edge')).metadata.deletionTimestamp).toBeUndefined();

      const { stderr } = await plane.kctl('unjoin', 'edge', '--yes', '--force');
      expect(stderr).toMatch(
        /stays there, and so do the agent and the plane's accounts.* kubectl delete namespace\/kctl-karmada-/,
      );
      expect(await membersOf(plane)).toEqual([]);
      expect(await inside('get', 'clusterrolebindings', '-oname')).not.toContain('edge');
    });
  });

  test('deinit sees a member that others joined, and goes ahead by force', async () => {
    const foreign = { metadata: { name: 'foreign' }, spec: { syncMode: 'Pull' } };
    await inside.apply({ apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', ...foreign });
    expect(await plane.tryKctl('deinit', '--yes')).toMatchObject(failure(3, 'these members are joined: foreign'));
    expect((await plane.kctl('deinit', '--yes', '--force')).stderr).toContain('stay in these members: foreign');
  });
});
