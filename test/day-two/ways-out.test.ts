import { X509Certificate } from 'node:crypto';
import { decodeData, encodeData, KINDS } from '../../core/kube/objects.ts';
import { resolve } from '../../core/model/resolve.ts';
import { controlPlane } from '../../core/model/schema.ts';
import { componentFiles } from '../../core/pki/credentials.ts';
import { readKeyring } from '../../core/pki/keyring.ts';
import { holds } from '../support/certificates.ts';
import { crd } from '../support/crd-bundle.ts';
import { set } from '../support/kctl.ts';
import { ownCa } from '../support/openssl.ts';
import { inDays } from '../support/pki.ts';
import { describeWithApiServer, waitFor } from '../support/sandbox.ts';
import { startSimulatedHost } from '../support/simulated-host.ts';
import { failure, simulatedPlane } from '../support/simulated-plane.ts';

const ARCHIVE = 'test/fixtures/backup/format-1.tar.gz';

describeWithApiServer('on a host with simulated workloads', () => {
  let host;
  const filesOf = async (namespace, name) => decodeData((await host.get('secret', namespace, name)).data);
  const versions = async (namespace) =>
    (await host.client.list({ ...KINDS.secret, namespace })).items.map(({ metadata }) => metadata.resourceVersion);
  const constrained = ownCa('constrained', { extensions: ['nameConstraints=critical,permitted;DNS:example.com'] });

  beforeAll(async () => {
    host = await startSimulatedHost({ controllers: ['namespace'] });
  });
  afterAll(() => host?.stop());

  describe('a purge that finds only a namespace that kctl made', () => {
    async function leftOver(name) {
      await host.client.create({
        ...KINDS.namespace,
        metadata: { name, labels: { 'app.kubernetes.io/managed-by': 'kctl' } },
      });
      return simulatedPlane(host, name);
    }
    const isThere = async (name) => (await host.get('namespace', undefined, name))?.status.phase === 'Active';

    test('asks before it deletes that', async () => {
      const plane = await leftOver('empty');
      expect(await plane.tryKctl('deinit', '--purge')).toMatchObject(failure(2, 'deletes that empty namespace'));
      expect(await isThere('empty')).toBe(true);
      await plane.kctl('deinit', '--purge', '--yes');
      expect(await isThere('empty')).toBe(false);
    });

    test.each([
      ["a kind that its group's preferred version lacks", 'Gadget', 'gadgets', 'v1alpha1'],
      ['a kind that is named like one of Kubernetes', 'Event', 'events', 'v1'],
    ])('leaves it for an object of %s', async (_, kind, plural, version) => {
      const plane = await leftOver(plural);
      await plane.kubectl.apply(crd('example.com', 'Widget', 'widgets', { versions: ['v1'] }));
      await plane.kubectl.apply(crd('example.com', kind, plural, { versions: [version] }));
      const object = { apiVersion: `example.com/${version}`, kind, metadata: { name: 'mine', namespace: plural } };
      await waitFor('the kind to be served', () => plane.kubectl.apply(object));
      const { stderr } = await plane.kctl('deinit', '--purge', '--yes');
      expect(await isThere(plural)).toBe(true);
      expect(stderr).toContain(`stays: it holds other objects, such as ${plural}.example.com/mine`);
    });
  });

  describe('what is stored', () => {
    const NS = 'formats';
    let plane;
    const setFormat = (name, format) =>
      host.patch('secret', NS, name, { metadata: { annotations: { 'kctl.dev/format': format } } });
    beforeAll(async () => {
      plane = simulatedPlane(host, await host.namespace(NS));
      await plane.init();
    });

    test.each(['karmada-record', 'karmada-keys'])(
      'is neither restored over nor purged when %s is newer',
      async (name) => {
        await setFormat(name, '3');
        const before = await versions(NS);
        const result = await plane.tryKctl('restore', ARCHIVE, '--overwrite', '--timeout=100s');
        const purge = await plane.tryKctl('deinit', '--purge', '--yes');
        const after = await versions(NS);
        await setFormat(name, '1');
        const refusal = failure(3, `${name} has format 3, and this kctl reads up to `);
        expect([result, purge]).toMatchObject([refusal, refusal]);
        expect(after).toEqual(before);
      },
    );

    test('is damaged, not newer, when it does not say its format, and a restore then only asks', async () => {
      await setFormat('karmada-record', null);
      expect(await plane.tryKctl('status')).toMatchObject(failure(3, 'is damaged: its annotation kctl.dev/format'));
      expect(await plane.tryKctl('restore', ARCHIVE)).toMatchObject(failure(3, 'pass --overwrite'));
    });
  });

  test("a CA whose constraints exclude the plane's names is refused before any write", async () => {
    const plane = simulatedPlane(host, await host.namespace('constrained'));
    const refusal = failure(2, 'its name constraints do not allow karmada-apiserver,');
    const flags = [constrained.flags, '--timeout=100s'];
    expect(await plane.tryKctl('init', '--crds=none', set('endpoint.serviceType=ClusterIP'), flags)).toMatchObject(
      refusal,
    );
    expect(await host.names('secret', 'constrained')).toEqual([]);
    await plane.init();
    const before = await versions('constrained');
    expect(await plane.tryKctl('certs', 'rotate-ca', flags)).toMatchObject(refusal);
    expect(await versions('constrained')).toEqual(before);
  });

  test('a plane that is stuck in a rotation to such a CA is told the way back, and takes it', async () => {
    const plane = simulatedPlane(host, await host.namespace('stuck'));
    await plane.init();
    const keys = await filesOf('stuck', 'karmada-keys');
    const { cert, key } = constrained;
    const stuck = {
      'ca.phase': 'reissuing',
      'ca.crt': cert,
      'ca.key': key,
      'ca.other.crt': keys['ca.crt'],
      'ca.other.key': keys['ca.key'],
    };
    await host.patch('secret', 'stuck', 'karmada-keys', { data: encodeData(stuck) });
    await host.patch('secret', 'stuck', 'shared-ca', { data: encodeData({ 'tls.crt': cert, 'tls.key': key }) });
    expect(await plane.tryKctl('init', '--timeout=100s')).toMatchObject(
      failure(2, '"kctl certs rotate-ca --abandon -n stuck"'),
    );

    await plane.kctl('certs', 'rotate-ca', '--abandon');
    expect(await filesOf('stuck', 'karmada-keys')).toEqual(keys);
    expect((await plane.kctl('init')).stderr).not.toMatch(/^(configured|warning)/m);
    expect(await plane.tryKctl('certs', 'rotate-ca', '--abandon')).toMatchObject(failure(2, 'none to abandon'));
  });

  describe('under the operator', () => {
    const NS = 'upkeep';
    let operator;
    let resource;
    let cli;
    const serving = async () => new X509Certificate((await filesOf(NS, 'karmada-apiserver-credentials'))['tls.crt']);
    const daysLeft = async () => Math.round((Date.parse((await serving()).validTo) - Date.now()) / 86_400_000);
    const caSecret = (name, { cert, key }) =>
      host.client.apply({
        ...KINDS.secret,
        metadata: { name, namespace: NS },
        data: encodeData({ 'tls.crt': cert, 'tls.key': key }),
      });

    beforeAll(async () => {
      operator = await host.operator(await host.namespace(NS));
      [resource, cli] = [host.plane(NS), simulatedPlane(host, NS)];
      await resource.apply({ pki: { certificateLifetime: '9d' } });
      await resource.until('Ready');
    });
    afterAll(() => operator?.stop());

    test('a rotation that waits for a pod is abandoned', async () => {
      const [next, keys] = [ownCa('next'), await filesOf(NS, 'karmada-keys')];
      await caSecret('next', next);
      host.hold(NS, 'karmada-apiserver');
      await resource.patch({ pki: { caSecretRef: { name: 'next' } } });
      await resource.annotate('kctl.dev/rotate-ca', '1');
      await waitFor('the new CA to be handed out', async () =>
        holds(await filesOf(NS, 'karmada-apiserver-credentials'), next.cert),
      );

      const abandoning = cli.tryKctl('certs', 'rotate-ca', '--abandon');
      await waitFor('the way back', async () => (await filesOf(NS, 'karmada-keys'))['ca.phase'] === 'dropping');
      await host.release(NS, 'karmada-apiserver');
      expect(await abandoning).toMatchObject(failure(0, 'pki.caSecretRef: names the abandoned CA'));
      expect(await filesOf(NS, 'karmada-keys')).toEqual(keys);
      expect(holds(await filesOf(NS, 'karmada-apiserver-credentials'), next.cert)).toBe(false);
    });

    test.each([
      ['a spec that is refused', () => resource.patch({ version: 'v1.2.0' }), /version/],
      ["the loss of its CA's Secret", () => host.delete('secret', NS, 'shared-ca'), /no Secret "shared-ca"/],
    ])('certificates are renewed after %s', async (_, spoil, message) => {
      await resource.patch({ version: null, pki: { caSecretRef: { name: 'shared-ca' } } });
      await resource.until('Ready');
      await spoil();
      await resource.until('Stalled', { message });

      const plane = resolve(controlPlane({ pki: { certificateLifetime: '9d' } }, { name: 'karmada', namespace: NS }));
      const issuer = {
        plane,
        keyring: readKeyring(await filesOf(NS, 'karmada-keys'), plane),
        url: host.url,
        now: inDays(-8),
      };
      const aged = await componentFiles(
        issuer,
        plane.components.find(({ key }) => key === 'apiServer'),
        {},
      );
      await host.patch('secret', NS, 'karmada-apiserver-credentials', { data: encodeData(aged) });
      await waitFor('the renewal', async () => (await daysLeft()) === 9);

      const { serialNumber } = await serving();
      await cli.kctl('certs', 'renew');
      expect((await serving()).serialNumber).not.toBe(serialNumber);
      await resource.until('Stalled', { message });
    });
  });
});
