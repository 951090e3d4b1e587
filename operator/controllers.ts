import { MemberReconciler } from './members/reconciler.ts';
import { MEMBER_CLUSTER } from './members/resource.ts';
import { PlaneReconciler } from './planes/reconciler.ts';
import { CONTROL_PLANE } from './planes/resource.ts';
import type { ControllerDefinition } from './runtime/reconciler.ts';
import { planeTopic } from './runtime/triggers.ts';

export const CONTROLLERS: readonly ControllerDefinition[] = [
  { type: CONTROL_PLANE, firstTopic: planeTopic, reconciler: (id) => new PlaneReconciler(id) },
  { type: MEMBER_CLUSTER, reconciler: () => new MemberReconciler() },
];
