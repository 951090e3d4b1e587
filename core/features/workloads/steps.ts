import { applyObjects } from '../../engine/apply.ts';
import type { StepContext } from '../../engine/feature.ts';
import { isKept } from '../../engine/ownership.ts';
import { DONE, type Outcome, type Step } from '../../engine/step.ts';
import type { Writer } from '../../engine/writer.ts';
import { CATALOGUE } from '../../model/catalogue.ts';
import type { Choices } from '../../model/choices.ts';
import type { Component, Plane } from '../../model/plane.ts';
import { findComponent } from '../../model/plane.ts';
import { renderComponent } from '../../render/component.ts';
import type { Facts } from '../../render/template-data.ts';
import { register } from '../access/index.ts';
import { CREDENTIALS, credentialFacts } from '../certificates/index.ts';
import { checkDataMeanwhile, insideApplier, isController } from '../data/index.ts';
import { hasNotRun, PullsAhead } from './pulls-ahead.ts';

/** Services come long before their pods' clients, so that no resolver caches a name as missing. */
export async function applySupporting(host: Writer, plane: Plane, chosen: Choices): Promise<Outcome> {
  const objects = plane.components.flatMap((component) => {
    const { supporting, service } = renderComponent(plane, component, chosen);
    // The endpoint's step applies the API server's Service, and etcd's step its member list.
    return supporting.filter((object) => !(component.key === 'apiServer' && object === service) && !isKept(object));
  });
  return applyObjects(host, objects);
}

/** A component that is off is not waited for. */
function needsOf(plane: Plane, component: Component, isNew: boolean): readonly string[] {
  if (component.builtIn) {
    const { needs, firstNeeds = needs } = component.builtIn;
    return (isNew ? firstNeeds : needs).filter((name) => !(name in CATALOGUE) || findComponent(plane, name));
  }
  return [isController(plane, renderComponent(plane, component).workload) ? 'namespaces' : 'credentials'];
}

const servesData = (key: string): boolean => key === 'etcd' || key === 'apiServer';

/**
 * The step that runs a component, and then records its image and registers it in the plane.
 *
 * @param reconcile Is given what the component is to be rendered with.
 */
export function componentStep(
  context: StepContext,
  component: Component,
  reconcile: (facts: Facts) => Promise<Outcome>,
): Step {
  const { plane, record, outputs } = context;
  const { key, builtIn, label, image, settings } = component;
  const isNew = hasNotRun(record.current, component);
  const pulls = new PullsAhead(context, component);
  let isChecked = false;
  return {
    // An extra component may have any name, so its step's is kept apart from the others.
    name: builtIn ? key : `extra/${key}`,
    title: label,
    needs: ['services', ...needsOf(plane, component, isNew)],
    async run() {
      if (isNew) await pulls.endOwn();
      const outcome = await reconcile({
        ...record.current.chosen,
        ...credentialFacts(outputs.get(CREDENTIALS), component),
      });
      if (outcome.state !== 'done' && servesData(key)) {
        if (!isChecked) await checkDataMeanwhile(context);
        isChecked = true;
      }
      if (outcome.state === 'waiting' && isNew && servesData(key)) return pulls.startIfCold(outcome);
      // A component that is scaled to nothing has not run, and has no API to wait for.
      if (outcome.state !== 'done' || settings.replicas === 0) return outcome;
      // Its image is recorded together with the data that it serves.
      if (key === 'apiServer') return DONE;
      if (builtIn) await record.update({ ranImages: { ...record.current.ranImages, [key]: image } });
      return register(insideApplier(context), plane, component);
    },
  };
}
