import { once } from 'node:events';
import { createServer } from 'node:net';
import { BARE, set } from '../../support/kctl.ts';
import { testNamespace, testPlane } from '../../support/plane.ts';
import { describeWithPods, mirrorImage, sandbox, waitFor } from '../../support/sandbox.ts';

describeWithPods('a node that lacks the images', () => {
  const plane = testPlane(testNamespace('cold'));
  const eventsOf = async (pod) =>
    (await plane.host.get('events', '--field-selector', `involvedObject.name=${pod}`)).items.map(
      ({ message }) => message,
    );

  test("the later components' are pulled while etcd's is, by pods that are gone in the end", async () => {
    const repository = `${sandbox.registry.host}/${plane.namespace}/webhook`;
    await mirrorImage('docker.io/karmada/karmada-webhook:v1.18.2', `${plane.namespace}/webhook:v1.18.2`);
    await plane.host('create', 'namespace', plane.namespace);
    await plane.createPullSecret('regcred');
    const spec = [
      BARE,
      ['--image-pull-secrets', 'regcred', '--image-pull-policy', 'IfNotPresent'],
      set('components.webhook.enabled=true', `components.webhook.image.repository=${repository}`),
    ].flat();

    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on('error', () => {})));
    await once(silent.listen(0, sandbox.nodeAddress), 'listening');
    const slowEtcd = `components.etcd.image.repository=${sandbox.nodeAddress}:${silent.address().port}/etcd`;
    const { child, done } = plane.startInit(...spec, set(slowEtcd));
    try {
      await waitFor('the pull', async () => /Successfully pulled/.test(await eventsOf('karmada-webhook-pull')));
      expect(await plane.host('get', 'deployments', '-oname')).toBe('');
      const { spec: pod } = await plane.host.get('pod', 'karmada-webhook-pull');
      expect(pod.volumes).toBeUndefined();
      expect(pod.containers).toMatchObject([
        { image: `${repository}:v1.18.2`, command: ['karmada-webhook', '--help'] },
      ]);
    } finally {
      child.kill('SIGINT');
      await done;
      for (const socket of sockets) socket.destroy();
      silent.close();
    }

    await plane.host('delete', 'statefulset', 'karmada-etcd', '--cascade=foreground');
    await plane.init(spec);
    expect(await plane.pods('pull')).toEqual([]);
    const [webhook] = await plane.pods('webhook');
    await waitFor('its event', async () => /already present/.test(await eventsOf(webhook.metadata.name)));
  });
});
