import type { CommonSettings } from './settings.ts';

/** A set of files that a component may mount. `core/pki/credentials.ts` says which files each one is. */
export type Credential =
  | 'ca'
  | 'kubeconfig'
  | 'serving'
  | 'etcdMember'
  | 'etcdClient'
  | 'estimatorClient'
  | 'frontProxy'
  | 'serviceAccountKey'
  | 'signingCa';

/** A stage of the installation, other than a component, that a program cannot start without. */
export type Milestone = 'credentials' | 'namespaces' | 'crds';

export interface AggregatedApi {
  readonly group: string;
  readonly version: string;
  readonly groupPriority: number;
  readonly versionPriority: number;
}

export interface CatalogueEntry {
  /** Names the component's objects, its main container and its template. */
  readonly label: string;
  readonly program: string;
  /** Who releases the image, which decides its registry and tag. */
  readonly origin: 'etcd' | 'kubernetes' | 'karmada';
  readonly presence: 'on' | 'off' | 'perMember';
  readonly kind?: 'StatefulSet';
  /** The plane's settings that reach this component. Left out: all of them. */
  readonly inherits?: readonly (keyof CommonSettings)[];
  /** Whose gates the program's `--feature-gates` knows. Left out: it has no such flag. */
  readonly featureGates?: 'karmada' | 'generic';
  /** What the program uses in an idle plane, rounded up. `docs/hosts.md` has the measurement. */
  readonly requests: { readonly cpu: string; readonly memory: string };
  /** File capabilities of the published program. The kernel starts it only in a container that has them. */
  readonly capabilities?: readonly string[];
  readonly credentials: readonly Credential[];
  /** Who the component is to the plane. Left out: `system:karmada:<label>` in `system:masters`. */
  readonly user?: string;
  /** Components and milestones that must be ready first, so that the program never exits for lack of them. */
  readonly needs: readonly string[];
  /** Takes the place of `needs` for a program that has never run, and so has no earlier version to stay in step with. */
  readonly firstNeeds?: readonly string[];
  readonly apis?: readonly AggregatedApi[];
}

const IMAGE_AND_METADATA = ['imagePullPolicy', 'imagePullSecrets', 'labels', 'annotations'] as const;
const PLACEMENT = ['nodeSelector', 'tolerations', 'affinity', 'topologySpreadConstraints'] as const;

const metricsApi = (group: string, version: string): AggregatedApi => ({
  group,
  version,
  groupPriority: 100,
  versionPriority: 200,
});
const karmadaApi = (group: string): AggregatedApi => ({
  group,
  version: 'v1alpha1',
  groupPriority: 2000,
  versionPriority: 10,
});
const SMALL = { cpu: '10m', memory: '64Mi' };
const karmadaProgram = (label: string) =>
  ({ label, program: `karmada-${label}`, origin: 'karmada', requests: SMALL }) as const;

const entries = {
  etcd: {
    label: 'etcd',
    program: 'etcd',
    origin: 'etcd',
    presence: 'on',
    kind: 'StatefulSet',
    inherits: [...IMAGE_AND_METADATA, ...PLACEMENT, 'priorityClassName'],
    featureGates: 'generic',
    requests: { cpu: '25m', memory: '64Mi' },
    credentials: ['etcdMember'],
    needs: ['credentials'],
  },
  apiServer: {
    label: 'apiserver',
    program: 'kube-apiserver',
    origin: 'kubernetes',
    presence: 'on',
    featureGates: 'generic',
    requests: { cpu: '50m', memory: '384Mi' },
    capabilities: ['NET_BIND_SERVICE'],
    credentials: ['ca', 'serving', 'etcdClient', 'frontProxy', 'serviceAccountKey'],
    needs: ['credentials', 'etcd'],
  },
  aggregatedApiServer: {
    ...karmadaProgram('aggregated-apiserver'),
    presence: 'on',
    featureGates: 'karmada',
    credentials: ['kubeconfig', 'serving', 'etcdClient'],
    needs: ['namespaces'],
    apis: [karmadaApi('cluster.karmada.io')],
  },
  kubeControllerManager: {
    label: 'kube-controller-manager',
    program: 'kube-controller-manager',
    origin: 'kubernetes',
    presence: 'on',
    featureGates: 'generic',
    requests: SMALL,
    credentials: ['ca', 'kubeconfig', 'serving', 'signingCa', 'serviceAccountKey'],
    user: 'system:kube-controller-manager',
    needs: ['namespaces'],
  },
  controllerManager: {
    ...karmadaProgram('controller-manager'),
    presence: 'on',
    featureGates: 'karmada',
    credentials: ['kubeconfig'],
    needs: ['crds', 'aggregatedApiServer', 'webhook'],
  },
  scheduler: {
    ...karmadaProgram('scheduler'),
    presence: 'on',
    featureGates: 'karmada',
    credentials: ['kubeconfig', 'estimatorClient'],
    needs: ['crds', 'aggregatedApiServer', 'webhook'],
  },
  webhook: {
    ...karmadaProgram('webhook'),
    presence: 'on',
    featureGates: 'karmada',
    credentials: ['kubeconfig', 'serving'],
    needs: ['crds'],
    firstNeeds: ['namespaces'],
  },
  descheduler: {
    ...karmadaProgram('descheduler'),
    presence: 'off',
    credentials: ['kubeconfig', 'estimatorClient'],
    needs: ['crds', 'aggregatedApiServer', 'webhook'],
  },
  search: {
    ...karmadaProgram('search'),
    presence: 'off',
    featureGates: 'generic',
    credentials: ['kubeconfig', 'serving', 'etcdClient'],
    needs: ['namespaces', 'aggregatedApiServer'],
    apis: [karmadaApi('search.karmada.io')],
  },
  metricsAdapter: {
    ...karmadaProgram('metrics-adapter'),
    presence: 'off',
    credentials: ['ca', 'kubeconfig', 'serving'],
    needs: ['namespaces', 'aggregatedApiServer'],
    apis: [
      metricsApi('metrics.k8s.io', 'v1beta1'),
      metricsApi('custom.metrics.k8s.io', 'v1beta1'),
      metricsApi('custom.metrics.k8s.io', 'v1beta2'),
    ],
  },
  agent: {
    ...karmadaProgram('agent'),
    presence: 'perMember',
    inherits: IMAGE_AND_METADATA,
    featureGates: 'karmada',
    credentials: ['kubeconfig'],
    needs: [],
  },
  schedulerEstimator: {
    ...karmadaProgram('scheduler-estimator'),
    presence: 'perMember',
    featureGates: 'karmada',
    credentials: ['ca', 'serving'],
    needs: [],
  },
} as const satisfies Record<string, CatalogueEntry>;

export type ComponentKey = keyof typeof entries;
export const CATALOGUE: Readonly<Record<ComponentKey, CatalogueEntry>> = entries;
export const COMPONENT_KEYS = Object.keys(entries) as ComponentKey[];

/** The built-in component that a key or a label names. */
export function componentKey(keyOrLabel: string): ComponentKey | undefined {
  return COMPONENT_KEYS.find((key) => key === keyOrLabel || CATALOGUE[key].label === keyOrLabel);
}
