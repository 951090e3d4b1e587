import type { Duplex } from 'node:stream';
import type { V1Pod } from '@kubernetes/client-node';
import type { KubeClient } from '../../kube/client.ts';
import type { ClusterConnection } from '../../kube/connection.ts';
import { conditionOf, KINDS, labelSelector } from '../../kube/objects.ts';
import { forwardPort } from '../../kube/port-forward.ts';
import type { ClientIdentity } from '../../kube/tls-connection.ts';
import { tlsConnection } from '../../kube/tls-connection.ts';
import type { Connection } from '../../kube/transport.ts';
import type { PlaneId } from '../../model/names.ts';
import { API_SERVER_PORT, LABEL, planeLabels } from '../../model/names.ts';

/** TLS to a port of the pod that `choosePod` names when a socket is needed, through the host's API server. */
export function tunnel(
  host: KubeClient,
  target: { readonly namespace: string; readonly port: number; choosePod(): Promise<string> },
  identity: ClientIdentity,
): Connection {
  const { namespace, port } = target;
  return tlsConnection(`https://localhost:${port}`, identity, async () =>
    forwardPort(host.connection as ClusterConnection, { namespace, port, pod: await target.choosePod() }),
  );
}

/** A port forward to a ready API server, on the port that its `--secure-port` has. */
export function apiServerTunnel(
  host: KubeClient,
  plane: PlaneId,
  identity: ClientIdentity,
  maxSockets?: number,
): Connection {
  const { namespace } = plane;
  const selector = labelSelector({ ...planeLabels(plane), [LABEL.component]: 'apiserver' });
  const open = async (): Promise<Duplex> => {
    const { items } = await host.list<V1Pod>({ ...KINDS.pod, namespace, labelSelector: selector });
    const pod = items.find((item) => conditionOf(item, 'Ready')?.status === 'True' && !item.metadata.deletionTimestamp);
    if (!pod) throw new Error('no API server pod is ready');
    const port = pod.spec?.containers[0]?.ports?.find(({ name }) => name === 'https')?.containerPort ?? API_SERVER_PORT;
    return forwardPort(host.connection as ClusterConnection, { namespace, port, pod: pod.metadata.name });
  };
  return tlsConnection(`https://localhost:${API_SERVER_PORT}`, identity, open, maxSockets);
}
