/**
 * A new plane's components start in stages, and a kubelet pulls an image only for a pod. So while the first pods wait
 * for theirs, each later component gets a pod that only prints its program's help.
 */

import type { CoreV1Event, V1Pod } from '@kubernetes/client-node';
import { allSettled } from '../../engine/concurrency.ts';
import type { StepContext } from '../../engine/feature.ts';
import { isOwned } from '../../engine/ownership.ts';
import type { Waiting } from '../../engine/step.ts';
import { ignoring } from '../../kube/errors.ts';
import { KINDS, type KubeObject } from '../../kube/objects.ts';
import { LABEL } from '../../model/names.ts';
import type { Component, Plane } from '../../model/plane.ts';
import type { PlaneRecord } from '../../model/record.ts';
import { renderComponent } from '../../render/component.ts';
import { mainContainerOf } from '../../render/flags/read.ts';

/** A pull shows in events alone, and changes nothing that a step watches. */
const LOOK_MS = 1000;

export const hasNotRun = ({ ranImages }: PlaneRecord, { builtIn, key }: Component): boolean =>
  !!builtIn && ranImages[key] === undefined;

const refTo = ({ namespace }: Plane, { name }: Component) => ({ ...KINDS.pod, namespace, name: `${name}-pull` });

/** It is placed and admitted as the component's own pods are, and has no credentials. */
function pullingPod(plane: Plane, component: Component, record: PlaneRecord): KubeObject<V1Pod> {
  const { workload } = renderComponent(plane, component, record.chosen);
  const { name, image, imagePullPolicy, resources, securityContext } = mainContainerOf(workload);
  const pod = workload.spec.template.spec;
  const { nodeSelector, tolerations, priorityClassName, runtimeClassName, imagePullSecrets, serviceAccountName } = pod;
  const command = [component.builtIn?.program ?? '', '--help'];
  const labels = { ...component.settings.labels, [LABEL.component]: 'pull', 'sidecar.istio.io/inject': 'false' };
  return {
    ...KINDS.pod,
    metadata: { name: refTo(plane, component).name, labels },
    spec: {
      ...{ nodeSelector, tolerations, priorityClassName, runtimeClassName, imagePullSecrets, serviceAccountName },
      affinity: { nodeAffinity: pod.affinity?.nodeAffinity },
      securityContext: pod.securityContext,
      automountServiceAccountToken: false,
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 0,
      containers: [{ name, image, imagePullPolicy, command, resources, securityContext }],
    },
  };
}

/** One component's part in that, for one run. It only saves time, so whatever the host refuses is left undone. */
export class PullsAhead {
  #hasEnded = false;
  #hasStarted = false;

  constructor(
    readonly context: Pick<StepContext, 'plane' | 'host' | 'record' | 'operation'>,
    readonly component: Component,
  ) {}

  /** Comes before the component's own pods, which may need its share of a quota. */
  async endOwn(): Promise<void> {
    const { plane, host } = this.context;
    const pod = this.#hasEnded ? undefined : await host.client.get(refTo(plane, this.component));
    if (pod && isOwned(plane, pod)) await host.client.delete(pod);
    this.#hasEnded = true;
  }

  /** Starts the later components' pods if this one's image is being pulled. Gives what the step now waits for. */
  async startIfCold(outcome: Waiting): Promise<Waiting> {
    const { plane, host, record, operation } = this.context;
    if (this.#hasStarted) return outcome;
    if (!(await this.#isPulling())) return operation.wait ? { retryInMs: LOOK_MS, ...outcome } : outcome;
    const later = plane.components.slice(plane.components.indexOf(this.component) + 1);
    const pods = later
      .filter((each) => hasNotRun(record.current, each) && each.settings.replicas !== 0)
      .map((each) => host.stamp(pullingPod(plane, each, record.current)));
    const quiet = host.client.with({ onWarning: undefined });
    await allSettled(pods.map((pod) => quiet.create(pod).catch(ignoring(400, 403, 409, 422))));
    this.#hasStarted = true;
    return outcome;
  }

  async #isPulling(): Promise<boolean> {
    const { plane, host } = this.context;
    const query = { ...KINDS.event, namespace: plane.namespace, fieldSelector: 'involvedObject.kind=Pod' };
    const events = await host.client.list<CoreV1Event>(query).catch(ignoring(403));
    const main = `spec.containers{${this.component.label}}`;
    const podsWith = (...reasons: string[]) =>
      (events?.items ?? [])
        .filter(({ reason = '', involvedObject }) => reasons.includes(reason) && involvedObject.fieldPath === main)
        .map(({ involvedObject }) => involvedObject.uid);
    const ended = podsWith('Pulled', 'Failed');
    return podsWith('Pulling').some((uid) => !ended.includes(uid));
  }
}
