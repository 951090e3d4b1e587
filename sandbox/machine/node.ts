import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PAUSE_IMAGE } from '../images/catalogue.ts';
import { REGISTRY, REGISTRY_HTPASSWD } from '../images/registry.ts';
import { RUNTIME_SOCKET } from '../images/runtime.ts';
import { DNS_DOMAINS, NETWORKS, NODE_NAME, perFamily, type SeparateNode } from '../network.ts';
import type { Pki } from '../pki.ts';
import { type Command, type Daemon, execute, flags, startDaemon } from '../processes.ts';
import { pathsIn, type Sandbox } from '../state.ts';

function writeConfig({ folder }: Sandbox, name: string, content: string | object): string {
  const file = join(folder, 'config', name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}

/** What a node's programs need of the API server. */
export interface Access {
  readonly pki: Pki;
  readonly kubeconfig: string;
}

/** Keeps a separate node's files apart from those of the others. */
const own = (name: string, node?: SeparateNode): string => (node ? `${node.name}-${name}` : name);

function start({ folder, toolbox }: Sandbox, command: Command, node?: SeparateNode): Daemon {
  return startDaemon(command, pathsIn(folder).logs, toolbox.env, own(command[0], node));
}

/** Needs no API server, so images can be imported while that starts. */
export function startRuntime(sandbox: Sandbox, node?: SeparateNode): Daemon {
  const { folder, toolbox, ipFamilies } = sandbox;
  const ranges = ipFamilies.map((family) => [{ subnet: node?.pods ?? NETWORKS[family].pods }]);
  const ipam = { type: 'host-local', ranges, dataDir: '/run/ipam' };
  const network = writeConfig(sandbox, own('cni/pods.conflist', node), {
    cniVersion: '1.0.0',
    name: 'pods',
    plugins: [{ type: 'bridge', bridge: 'pods0', isDefaultGateway: true, hairpinMode: true, ipam }],
  });
  const config = `version = 2
root = ${JSON.stringify(join(folder, own('containerd', node)))}
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc = { address = "${RUNTIME_SOCKET}" }
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = ${JSON.stringify(toolbox.bin)}, conf_dir = ${JSON.stringify(dirname(network))} }
registry = { config_path = ${JSON.stringify(join(folder, 'config', 'registries'))} }
`;
  return start(sandbox, ['containerd', '--config', writeConfig(sandbox, own('containerd.toml', node), config)], node);
}

export async function startKubelet(sandbox: Sandbox, access: Access, node?: SeparateNode): Promise<Daemon> {
  const kubelet = {
    kubeconfig: access.kubeconfig,
    'hostname-override': node?.name ?? NODE_NAME,
    config: writeConfig(sandbox, own('kubelet.json', node), await kubeletConfig(sandbox, access)),
    'node-ip': node?.address ?? perFamily(sandbox.ipFamilies, 'node'),
    ...(node && { 'node-labels': `topology.kubernetes.io/zone=${node.name}` }),
  };
  return start(sandbox, ['kubelet', ...flags(kubelet)], node);
}

export function startProxy(sandbox: Sandbox, { kubeconfig }: Access, node?: SeparateNode): Daemon {
  const proxy = {
    kubeconfig,
    // It waits for its Node, so the one beside the API server borrows a name where no kubelet runs there.
    'hostname-override': (node ?? sandbox.nodes?.[0])?.name ?? NODE_NAME,
    'proxy-mode': 'iptables',
    'cluster-cidr': perFamily(sandbox.ipFamilies, 'pods'),
    'iptables-min-sync-period': '100ms',
    'conntrack-max-per-core': 0,
    'oom-score-adj': 0,
  };
  return start(sandbox, ['kube-proxy', ...flags(proxy)], node);
}

/** What all nodes share: DNS and the registry. */
export function startServices(sandbox: Sandbox, access: Access): Daemon[] {
  return [
    start(sandbox, ['coredns', '-conf', writeConfig(sandbox, 'Corefile', corefile(sandbox, access.kubeconfig))]),
    startRegistry(sandbox, access),
  ];
}

async function kubeletConfig({ folder, nodeAddress }: Sandbox, { pki }: Access): Promise<object> {
  const minorVersion = Number(/v1\.(\d+)/.exec(await execute(['kubelet', '--version']))?.[1]);
  const shortBackOff = minorVersion >= 32;
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    authentication: { x509: { clientCAFile: pki.authority.cert } },
    tlsCertFile: pki.serving.cert,
    tlsPrivateKeyFile: pki.serving.key,
    volumePluginDir: join(folder, 'volume-plugins'),
    containerRuntimeEndpoint: `unix://${RUNTIME_SOCKET}`,
    clusterDNS: [nodeAddress],
    clusterDomain: DNS_DOMAINS[0],
    resolvConf: '',
    maxPods: 250,
    syncFrequency: '10s',
    kubeAPIQPS: 500,
    kubeAPIBurst: 1000,
    registryPullQPS: 0,
    serializeImagePulls: false,
    // The node shares its machine: it polices none of its resources, and never drops an image that cannot be pulled back.
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    failCgroupV1: false,
    oomScoreAdj: 0,
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' },
    ...(shortBackOff && { crashLoopBackOff: { maxContainerRestartPeriod: '5s' } }),
    featureGates: {
      ...(shortBackOff && { KubeletCrashLoopBackOffMax: true }),
      // Without `cgroupsPerQOS` a resize crashes the kubelet (kubernetes/kubernetes#137993), and it can take a pod that
      // is being deleted for one to resize. From 1.35 on, this gate cannot be turned off.
      ...(minorVersion < 35 && { InPlacePodVerticalScaling: false }),
    },
  };
}

function corefile({ nodeAddress }: Sandbox, kubeconfig: string): string {
  const zones = [...DNS_DOMAINS, 'in-addr.arpa', 'ip6.arpa'].join(' ');
  return `${zones} {
  bind ${nodeAddress}
  kubernetes ${zones} {
    kubeconfig ${JSON.stringify(kubeconfig)} sandbox
    ttl 1
  }
}
. {
  bind ${nodeAddress}
  template ANY ANY {
    rcode NXDOMAIN
  }
}
`;
}

function startRegistry(sandbox: Sandbox, { pki }: Access): Daemon {
  copyFileSync(pki.authority.cert, writeConfig(sandbox, `registries/${REGISTRY.host}/ca.crt`, ''));
  const config = writeConfig(sandbox, 'registry.json', {
    version: '0.1',
    storage: { filesystem: { rootdirectory: join(sandbox.folder, 'registry') } },
    http: { addr: REGISTRY.host, tls: { certificate: pki.serving.cert, key: pki.serving.key } },
    auth: { htpasswd: { realm: 'sandbox', path: writeConfig(sandbox, 'htpasswd', REGISTRY_HTPASSWD) } },
  });
  return start(sandbox, ['docker-registry', 'serve', config]);
}
