// `npm run test:day-two` runs one seeded sample of this, and `npm run sweep` every disturbance of every operation.
// Each test installs the plane if it has to, so `-t` can choose any of them.
import { archiveOf, bundleFiles } from '../support/crd-bundle.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { BARE, set } from '../support/kctl.ts';
import { serveClusters, startMember } from '../support/members.ts';
import { decoded, testNamespace, testPlane } from '../support/plane.ts';
import { describeWithPods, loadImage, sandbox, waitFor } from '../support/sandbox.ts';
import { attempt, everyDisturbance, mixFrom, undisturbed } from '../support/sweep/disturbances.ts';
import { openLedger } from '../support/sweep/ledger.ts';
import { IMAGE, QUICK_OPERATIONS, SLOW_OPERATIONS, TAGS, web } from '../support/sweep/operations.ts';

const IS_WHOLE = process.env.KCTL_SWEEP === 'whole';
const SEED = Number(process.env.KCTL_SWEEP_SEED ?? 1);
const FIRST_ROUND = Number(process.env.KCTL_SWEEP_FROM ?? 1);
const TIME_LIMIT_MS = IS_WHOLE ? 7_200_000 : undefined;
const DISTURBANCES = IS_WHOLE ? everyDisturbance(SEED) : { [`a mix from seed ${SEED}`]: mixFrom(SEED) };
const OPERATIONS = { ...QUICK_OPERATIONS, ...(IS_WHOLE && SLOW_OPERATIONS) };
/** jest reports only at the end, which in the whole sweep is hours away. */
const report = (line) => IS_WHOLE && process.stderr.write(`${line}\n`);
const PURGE = ['deinit', '--purge', '--force', '--yes'];

const OBJECTS = [
  'configmap/karmada-crds',
  'configmap/karmada-crds-file',
  'configmap/karmada-etcd-cluster',
  'deployment/karmada-apiserver',
  'deployment/karmada-web',
  'persistentvolumeclaim/data-karmada-etcd-0',
  'secret/karmada-admin-kubeconfig',
  'secret/karmada-apiserver-credentials',
  'secret/karmada-etcd-credentials',
  'secret/karmada-keys',
  'secret/karmada-record',
  'service/karmada-apiserver',
  'service/karmada-etcd',
  'service/karmada-etcd-peers',
  'statefulset/karmada-etcd',
];

const SPEC = [
  ['-f', sandbox.specFile, BARE.slice(0, -2), '--crds', archiveOf(bundleFiles())],
  web(`image={repository: ${IMAGE}, tag: a}`, 'rollout.inPlace=true', 'commonSettings.replicas=2'),
  web(`command=[sh, -c, 'trap exit TERM; sleep 9999 & wait']`),
];

describeWithPods('disturbed runs', () => {
  let proxy;
  let member;
  const startedMember = async () => (member ??= await startMember());
  beforeAll(async () => {
    proxy = await startFaultProxy(sandbox.kubeconfig);
    await loadImage(
      TAGS.map((tag) => `${IMAGE}:${tag}`),
      { shell: true },
    );
  });
  afterAll(() => Promise.all([proxy?.stop(), member?.stop()]));

  describe.each(Object.entries(DISTURBANCES))('%s', (disturbance, planFor) => {
    const plane = testPlane(testNamespace('sweep'));
    const printed = [];
    /** `unknown` during a test, and so after one that failed. */
    let state = 'absent';
    let keys;
    /** Each run of the current test, for the message of a failure and the summary. */
    let runs = [];

    /** Resolves to whether the command was cut. Otherwise it has to succeed, or be refused with the `excuse`. */
    async function run(operation, args, choose, excuse?) {
      const result = await attempt(proxy, [args, '-n', plane.namespace, '--timeout=200s'], choose, operation);
      const { status, signal, stdout, stderr, disturbed, cutAfter } = result;
      printed.push(stdout, stderr);
      const ending = signal ? `cut after ${cutAfter}` : `status ${status}`;
      runs.push({ disturbed, cutAfter, line: `kctl ${args.flat(Infinity).slice(0, 4).join(' ')}: ${ending}` });
      report(`  ${runs.at(-1).line}`);
      if (!signal && status !== 0 && !excuse?.test(stderr)) throw new Error(stderr);
      const stored = await plane.host('get', 'secret', 'karmada-keys', '--ignore-not-found', '-ojsonpath={.data}');
      if (stored && keys && !operation.changesKeys) expect(stored).toBe(keys);
      keys = stored || keys;
      return Boolean(signal);
    }

    /** Runs a command until a run ends by itself, and resolves to whether any was cut. */
    async function complete(operation, { args, again = args, whenDone, afterCut, beforeRepeat }, round) {
      const { first, repeats, interposes } = planFor(operation, round);
      let cuts = 0;
      for (
        let isCut = await run(operation, args, first);
        isCut;
        isCut = await run(operation, again, repeats, whenDone)
      ) {
        expect(++cuts).toBeLessThan(200);
        await afterCut?.();
        const others = interposes ? operation.others[(round + SEED) % operation.others.length] : [];
        for (const other of others) await run(operation, other, undisturbed, operation.refusal);
        await beforeRepeat?.();
      }
      return cuts > 0;
    }

    async function expectWhole() {
      // A run that is cut leaves its lease to expire, and a repeat with nothing to do takes none.
      const passing = runs.some(({ cutAfter }) => cutAfter) ? /^(pod|lease)\// : /^pod\//;
      expect((await plane.objects()).filter((name) => !passing.test(name))).toEqual(OBJECTS);
      expect(await plane.tryKctl('diff')).toMatchObject({ status: 0, stdout: 'no difference\n' });
      const inside = await plane.inside();
      expect(await waitFor('the data', () => inside('get', 'configmap/marker', '-oname'))).toBe('configmap/marker\n');
    }

    async function install(init) {
      if (state !== 'absent') {
        await Promise.all([plane.kctl(PURGE), member?.stop()]);
        member = keys = undefined;
      }
      state = 'unknown';
      await init();
      const inside = await plane.inside();
      await waitFor('the plane', () => inside('create', 'configmap', 'marker'));
      await serveClusters(inside);
      await expectWhole();
      state = 'whole';
    }

    const installed = async () => state === 'whole' || install(() => plane.kctl('init', SPEC, '--timeout=200s'));

    /** Resolves to the number of acknowledged writes, none of which is lost. */
    async function inRounds(operation) {
      await installed();
      state = 'unknown';
      const ledger = openLedger(plane);
      await ledger.during(await ledger.newNamespace(), () => {});
      for (let round = FIRST_ROUND, goesOn = true; goesOn; round++) {
        goesOn = false;
        report(`round ${round}`);
        for (const command of await operation.commands({ plane, round, ledger, startedMember })) {
          const namespace = await ledger.newNamespace();
          await command.prepare?.(namespace);
          await ledger.during(namespace, async () => {
            const wasCut = await complete(operation, command, round);
            goesOn ||= wasCut && planFor(operation, round).everyPoint;
          });
          await command.check();
          expect(await ledger.lost()).toEqual([]);
        }
        await expectWhole();
      }
      state = 'whole';
      return ledger.acknowledged().length;
    }

    function sweep(name, operation, work) {
      // A backup only reads, and so meets no conflict.
      if (!planFor(operation, 1) || (operation.reads && disturbance === 'conflict')) return;
      const body = async () => {
        runs = [];
        const started = Date.now();
        const kept = await work(operation).catch((error) => {
          report(`${disturbance} ${name}: failed: ${error.message}`);
          const history = runs.slice(-8).map(({ line }) => line);
          throw new Error(['after these runs:', ...history, error.message].join('\n'), { cause: error });
        });
        const disturbed = runs.reduce((sum, each) => sum + each.disturbed, 0);
        expect(disturbed).toBeGreaterThan(0);
        const summary = `${runs.length} runs, ${disturbed} disturbances, ${kept ?? 0} acknowledged writes kept`;
        report(`${disturbance} ${name}: ${summary}, ${Math.round((Date.now() - started) / 1000)} s`);
      };
      test(name, body, TIME_LIMIT_MS);
    }

    sweep('install', { resumes: true }, (operation) => install(() => complete(operation, { args: ['init', SPEC] }, 1)));

    for (const [name, operation] of Object.entries(OPERATIONS)) sweep(name, operation, inRounds);

    test('no key or token is in the output, a diff, the status, an event or a log', async () => {
      await installed();
      const { stdout: line } = await plane.kctl('token', 'create');
      const reports = await Promise.all([
        plane.tryKctl('diff', '-ojson', set('pki.keyType=ECDSA-P384')),
        plane.kctl('status', '-ojson'),
        plane.kctl('certs', 'check', '-ojson'),
      ]);
      expect(reports[0].stdout).toContain('karmada-apiserver-credentials');
      const text = [
        ...printed,
        ...reports.flatMap(({ stdout, stderr }) => [stdout, stderr]),
        await plane.host('get', 'events,deployments,statefulsets,pods,services', '-ojson'),
        await plane.host('logs', '--tail=-1', '-l', 'app.kubernetes.io/instance=karmada'),
      ].join('\n');
      const secrets = (await plane.host.get('secrets')).items.flatMap((secret) =>
        Object.keys(secret.data)
          .filter((file) => /\.key$|^kubeconfig$/.test(file))
          .flatMap((file) => {
            const content = decoded(secret, file);
            const key = file === 'kubeconfig' ? atob(/client-key-data: (\S+)/.exec(content)[1]) : content;
            return [key.split('\n')[2], btoa(key).slice(80, 160), secret.data[file].slice(-200, -100)];
          }),
      );
      expect(secrets.length).toBeGreaterThan(20);
      const token = /--token \w+\.(\w+)/.exec(line)[1];
      expect([...secrets, token, 'PRIVATE KEY'].filter((secret) => text.includes(secret))).toEqual([]);
    });

    sweep('removal', { resumes: true }, async (operation) => {
      await installed();
      state = 'unknown';
      await complete(operation, { args: ['deinit', '--purge', '--yes'] }, 1);
      expect(await plane.objects()).toEqual([]);
    });
  });
});
