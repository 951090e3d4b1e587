import { parse } from 'yaml';
import { kctl, set } from '../../support/kctl.ts';
import { decoded } from '../../support/plane.ts';
import { describeWithApiServer, waitFor } from '../../support/sandbox.ts';
import { startSimulatedHost } from '../../support/simulated-host.ts';
import { failure, simulatedPlane } from '../../support/simulated-plane.ts';

const LOG_LEVEL = 'components.apiServer.commonSettings.logLevel';

describeWithApiServer('past specs', () => {
  let host;
  const historyOf = async (plane) => JSON.parse((await plane.kctl('history', '-ojson')).stdout);
  const recordOf = async (namespace) =>
    JSON.parse(decoded(await host.get('secret', namespace, 'karmada-record'), 'record.json'));
  const storeRecord = (namespace, record) =>
    host.patch('secret', namespace, 'karmada-record', { stringData: { 'record.json': JSON.stringify(record) } });
  async function install(namespace, ...specs) {
    const plane = simulatedPlane(host, await host.namespace(namespace));
    await plane.init(...specs);
    return plane;
  }

  beforeAll(async () => {
    host = await startSimulatedHost();
  });
  afterAll(() => host?.stop());

  test('a failed change names the way back, which leads to the last spec that was ready', async () => {
    const env = [{ name: 'PASSWORD', value: 'sesame-of-the-first' }];
    const plane = await install('failed', { components: { apiServer: { commonSettings: { env } } } });
    const first = await recordOf('failed');
    expect(await plane.tryKctl('rollback')).toMatchObject(
      failure(3, 'no earlier revision with another spec was ready'),
    );

    host.hold('failed', 'karmada-apiserver');
    for (const level of [5, 6]) {
      // A run may be out of time before it has stored its spec.
      let seconds = 1;
      const result = await waitFor('a run that stores the spec', async () => {
        seconds *= 2;
        const attempt = await plane.tryKctl('upgrade', set(`${LOG_LEVEL}=${level}`), `--timeout=${seconds}s`);
        return attempt.stderr.includes('record: done') && attempt;
      });
      expect(result).toMatchObject(
        failure(3, 'to go back to revision 1, the last that was ready, run "kctl rollback -n failed"'),
      );
    }
    await host.release('failed', 'karmada-apiserver');
    expect((await plane.kctl('rollback', '--dry-run')).stdout).toContain(`The spec changes in: ${LOG_LEVEL}`);
    expect(await plane.tryKctl('rollback', '9')).toMatchObject(failure(2, 'no revision 9; the history has 1, 2, 3'));
    expect(await plane.tryKctl('rollback', 'last')).toMatchObject(failure(2, 'Use a number'));
    expect(await historyOf(plane)).toHaveLength(3);

    await plane.kctl('rollback');
    expect((await recordOf('failed')).spec).toEqual(first.spec);
    const common = { by: 'cli', version: first.release.karmada, createdAt: expect.stringMatching(/^20.*Z$/) };
    expect(await historyOf(plane)).toEqual([
      { ...common, number: 1, ready: true },
      { ...common, number: 2, ready: false, changes: [LOG_LEVEL] },
      { ...common, number: 3, ready: false, changes: [LOG_LEVEL] },
      { ...common, number: 4, ready: true, changes: [LOG_LEVEL], sameAs: 1 },
    ]);
    const { stdout } = await plane.kctl('history');
    expect(stdout).toMatch(/^4 .* cli .* yes +back to 1$/m);
    expect(stdout).not.toContain('sesame');
  });

  test('a plane with no history starts with the spec that it has, and a downgrade is refused as ever', async () => {
    const plane = await install('earlier', { version: 'v1.17.5' });
    const { history, ...released } = await recordOf('earlier');
    await storeRecord('earlier', released);
    await plane.kctl('init');
    expect(await recordOf('earlier')).toEqual(released);
    expect(await historyOf(plane)).toEqual([{ number: 1, by: 'cli', ready: true, version: 'v1.17.5' }]);

    await plane.kctl('upgrade', '--karmada-version', 'v1.18.2');
    const refusal = await plane.tryKctl('rollback');
    expect(refusal).toMatchObject({ status: 2, stderr: expect.stringMatching(/v1\.17\.5.*kctl restore/s) });
    expect((await historyOf(plane)).map(({ version, ready }) => [version, ready])).toEqual([
      ['v1.17.5', true],
      ['v1.18.2', true],
    ]);
  });

  test("the operator's plane keeps its last ten, and a rollback prints the spec to commit", async () => {
    const namespace = await host.namespace('operated');
    const [resource, plane] = [host.plane(namespace), simulatedPlane(host, namespace)];
    const operator = await host.operator(namespace);
    const numbered = (number) => ({ endpoint: { annotations: { number: String(number) } } });
    for (let number = 1; number <= 12; number++) {
      await resource.apply(numbered(number));
      await resource.until();
    }
    expect((await historyOf(plane)).map(({ number, by, ready }) => `${number} ${by} ${ready}`)).toEqual(
      Array.from({ length: 10 }, (_, index) => `${index + 3} operator true`),
    );
    const before = await recordOf(namespace);
    const printed = parse((await plane.kctl('rollback')).stdout);
    expect(printed).toMatchObject({ kind: 'ControlPlane', metadata: { namespace }, spec: numbered(11) });
    expect(await recordOf(namespace)).toEqual(before);
    await plane.kubectl.apply(printed);
    await resource.until();
    expect((await historyOf(plane)).at(-1)).toMatchObject({ number: 13, sameAs: 11, ready: true });
    await operator.stop();
  });

  test('large specs push old ones out before the record outgrows its Secret', async () => {
    const plane = await install('large');
    const record = await recordOf('large');
    const spec = { extraComponents: { text: { command: ['x'.repeat(320 * 1024)] } } };
    const earlier = [1, 2].map((number) => ({ number, by: 'cli', ready: true, spec, release: record.release }));
    await storeRecord('large', { ...record, history: { current: { ...record.history.current, number: 3 }, earlier } });
    await plane.kctl('upgrade', set('suspend=false'));
    expect((await historyOf(plane)).map(({ number }) => number)).toEqual([2, 3, 4]);
  });

  test('list shows every plane in four requests', async () => {
    await simulatedPlane(host, 'large').kctl('deinit', '--yes');
    await host.delete('deployment', 'earlier', 'karmada-apiserver');
    await install('damaged');
    await storeRecord('damaged', {});
    const { metadata, ...copy } = await host.get('secret', 'failed', 'karmada-record');
    await host.client.create({ ...copy, metadata: { name: 'saved', namespace: 'failed', labels: metadata.labels } });

    const since = host.auditEvents().length;
    const planes = JSON.parse((await kctl('list', '-A', '-ojson', '--kubeconfig', host.kubeconfig)).stdout);
    expect(planes.map(({ namespace, owner, state, reason }) => [namespace, owner, state, reason])).toEqual([
      ['damaged', undefined, 'unreadable', expect.stringContaining('is damaged')],
      ['earlier', 'cli', 'degraded', 'not ready: apiServer'],
      ['failed', 'cli', 'running', undefined],
      ['large', 'cli', 'removed', undefined],
      ['operated', 'operator', 'running', undefined],
    ]);
    const lists = host
      .auditEvents()
      .slice(since)
      .filter(({ verb, userAgent }) => verb !== 'watch' && userAgent === 'kctl');
    expect(lists.filter(({ verb }) => verb !== 'list' && verb !== 'get')).toEqual([]);
    expect(lists.length).toBeLessThanOrEqual(4);
    expect((await simulatedPlane(host, 'failed').kctl('list')).stdout).toMatch(
      /^NAMESPACE.*\nfailed +karmada +v1\S+ +cli +running\n$/,
    );
  });
});
