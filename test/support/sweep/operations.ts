// What the sweep disturbs. An operation gives, for each round, commands after which the plane has its usual objects.
//
//   resumes   A repeated run goes on from where the last was cut, so that one round can cut every run.
//   others    Sequences of commands, one of which runs between a cut and the repeat. They succeed, or meet `refusal`.
//   commands  Each has `args`, and may have `prepare`, `afterCut`, `beforeRepeat` and `check`. Its repeat is `again`, by
//             default `args`, which may be refused with `whenDone` because nothing is left to do.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execute } from '../../../sandbox/processes.ts';
import { claimUids, etcdCluster, size } from '../etcd.ts';
import { scratch, scratchFile, set } from '../kctl.ts';
import { asThePlane } from '../members.ts';
import { decoded } from '../plane.ts';
import { waitFor } from '../sandbox.ts';
import { etcdOperations } from './etcd-operations.ts';
import { encryptionAtRest, tokenKeyRotation } from './security.ts';

export const IMAGE = 'registry.example.com/sweep';
export const TAGS = ['a', 'b'];
export const web = (...edits) => set(...edits.map((edit) => `extraComponents.web.${edit}`));

const OTHERS = [
  [['init']],
  [['backup', join(scratch, 'between.tar.gz'), '--overwrite']],
  [['certs', 'renew']],
  [['deinit', '--force', '--yes'], ['init']],
];

const upgrade = {
  commands: ({ plane, round }) => [
    {
      args: ['upgrade', set(`endpoint.hosts=[host-${round}.example]`), web(`extraArgs.round=${round}`)],
      async check() {
        const args = (await plane.pods('web')).map(({ spec }) => spec.containers[0].args);
        expect(args).toEqual([[`--round=${round}`], [`--round=${round}`]]);
      },
    },
  ],
};

const rollout = {
  async commands({ plane, round }) {
    const pods = async () =>
      (await plane.pods('web')).map(({ metadata, spec }) => [metadata.uid, spec.containers[0].image]);
    const before = await pods();
    const check = async () => {
      expect(await pods()).toEqual(before.map(([uid]) => [uid, `${IMAGE}:${TAGS[round % 2]}`]));
      expect((await plane.host.get('deployment', 'karmada-web')).spec.paused).toBeUndefined();
    };
    return [{ args: ['upgrade', web(`image.tag=${TAGS[round % 2]}`)], check }];
  },
};

const renewal = {
  async commands({ plane }) {
    const leaves = async () =>
      (await plane.host.get('secrets')).items.flatMap(({ metadata, data }) =>
        metadata.name.endsWith('-credentials') ? [data['tls.crt'] ?? data['etcd-server.crt']] : [],
      );
    const before = await leaves();
    const check = async () => expect((await leaves()).map((leaf) => before.includes(leaf))).toEqual([false, false]);
    return [{ args: ['certs', 'renew'], check }];
  },
};

const rotation = {
  resumes: true,
  changesKeys: true,
  others: OTHERS,
  async commands({ plane }) {
    const keys = () => plane.host.get('secret', 'karmada-keys');
    const [before, old] = await Promise.all([keys(), plane.inside()]);
    const withOldKubeconfig = () => old('get', '--raw', '/api', '--request-timeout=5s');
    let rotated;
    return [
      {
        args: ['certs', 'rotate-ca'],
        async check() {
          rotated = decoded(await keys(), 'ca.crt');
          expect(rotated).not.toBe(decoded(before, 'ca.crt'));
          await waitFor('the old kubeconfig to work', withOldKubeconfig);
        },
      },
      {
        args: ['certs', 'rotate-ca', '--finish'],
        whenDone: /no rotation is under way/,
        async check() {
          const { data } = await keys();
          expect(data).toEqual({ ...before.data, 'ca.crt': btoa(rotated), 'ca.key': data['ca.key'] });
          await waitFor('the old kubeconfig to be refused', () =>
            withOldKubeconfig().then(
              () => false,
              ({ message }) => /unknown authority|logged in/.test(message),
            ),
          );
        },
      },
    ];
  },
};

const backup = {
  reads: true,
  others: OTHERS,
  commands({ ledger }) {
    const file = join(scratch, 'backup.tar.gz');
    const earlier = ledger.acknowledged();
    const expectWhole = async () => {
      const snapshot = await execute(['tar', '-xzOf', file, 'etcd.snapshot']);
      const saved = new Set(snapshot.match(/(?<=\/registry\/configmaps\/)[\w-]+\/[\w-]+/g));
      expect(['default/marker', ...earlier].filter((write) => !saved.has(write))).toEqual([]);
    };
    return [
      {
        prepare: () => rmSync(file, { force: true }),
        args: ['backup', file, '--overwrite'],
        afterCut: () => existsSync(file) && expectWhole(),
        check: expectWhole,
      },
    ];
  },
};

const restore = {
  others: OTHERS,
  refusal: /restore of this plane has not finished|no snapshot can be taken/,
  commands({ plane }) {
    const file = join(scratch, 'restore.tar.gz');
    return [
      {
        // The writer's namespace is open only in the backup. So whatever is acknowledged came after the restore.
        async prepare(namespace) {
          await plane.kctl('backup', file, '--overwrite');
          await (await plane.inside())('delete', 'namespace', namespace, '--wait=false');
        },
        args: ['restore', file, '--overwrite'],
        // With --overwrite, a repeat would be free to discard those writes.
        again: ['restore', file],
        whenDone: /pass --overwrite/,
        check: async () => expect(await plane.pods('etcd-restore')).toEqual([]),
      },
    ];
  },
};

const resize = {
  resumes: true,
  others: [...OTHERS, [['upgrade', size(1)]], [['upgrade', size(3)]]],
  async commands({ plane }) {
    const { id } = await etcdCluster(plane);
    return [3, 1].map((count) => ({
      args: ['upgrade', size(count)],
      async check() {
        const names = Array.from({ length: count }, (_, ordinal) => `karmada-etcd-${ordinal}`);
        const cluster = await etcdCluster(plane);
        const members = cluster.members.map(({ name, isLearner }) => (isLearner ? 'a learner' : name));
        expect([cluster.id, members]).toEqual([id, names]);
        expect(Object.keys(await claimUids(plane))).toEqual(names.map((name) => `data-${name}`));
      },
    }));
  },
};

const WORKS_NAMESPACE = 'karmada-es-east';

/** Lets the member's namespace go if it is being deleted. The sweep's plane has no kube-controller-manager to do so. */
async function finalizeWorksNamespace(inside) {
  const text = await waitFor('the plane', () => inside('get', 'namespaces', '-ojson'));
  const namespace = JSON.parse(text).items.find(({ metadata }) => metadata.name === WORKS_NAMESPACE);
  if (!namespace?.metadata.deletionTimestamp) return;
  const file = scratchFile('finalized.json', JSON.stringify({ ...namespace, spec: { finalizers: [] } }));
  await inside('replace', '--raw', `/api/v1/namespaces/${WORKS_NAMESPACE}/finalize`, '-f', file);
}

const membership = (mode) => ({
  resumes: true,
  others: [...OTHERS, [['unjoin', 'east', '--yes']]],
  refusal: /its join was interrupted before kctl had an account there/,
  async commands({ plane, startedMember }) {
    const member = await startedMember();
    const made = (kubectl, kinds) => kubectl('get', kinds, '-A', '-l', 'kctl.dev/member=east', '-oname');
    return [
      {
        args: ['join', 'east', `--mode=${mode}`, '--no-wait', member.flags],
        beforeRepeat: async () => finalizeWorksNamespace(await plane.inside()),
        async check() {
          const asPlane = await asThePlane(await plane.inside(), 'east');
          expect(await asPlane('auth', 'can-i', '*', '*')).toBe('yes\n');
          const agents = mode === 'pull' ? 'deployment.apps/karmada-agent-east\n' : '';
          expect(await made(member.kubectl, 'deployments')).toBe(agents);
        },
      },
      {
        args: ['unjoin', 'east', '--yes'],
        async check() {
          const inside = await plane.inside();
          const access = 'secrets,clusterroles,clusterrolebindings';
          expect(await inside('get', 'clusters', '-oname')).toBe('');
          expect(await made(inside, `${access},roles,rolebindings`)).toBe('');
          await finalizeWorksNamespace(inside);
          expect(await inside('get', 'namespace', WORKS_NAMESPACE, '--ignore-not-found')).toBe('');
          await waitFor('the member to be clean', async () => {
            expect(await made(member.kubectl, `${access},namespaces,serviceaccounts,deployments`)).toBe('');
            return true;
          });
        },
      },
    ];
  },
});

/** By name. These are in the sample that `npm run test:day-two` runs. */
export const QUICK_OPERATIONS = { upgrade, rollout, renewal, backup, 'push join and unjoin': membership('push') };

export const SLOW_OPERATIONS = {
  'pull join and unjoin': membership('pull'),
  rotation,
  restore,
  resize,
  encryption: encryptionAtRest(OTHERS),
  'service-account key': tokenKeyRotation(OTHERS),
  ...etcdOperations(OTHERS),
};
