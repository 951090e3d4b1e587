import { ApiError, ConnectionError, hasStatus, isTransient, messageOf } from '../kube/errors.ts';
import { childController } from '../kube/signals.ts';
import { sleep } from '../kube/sleep.ts';
import { problem } from '../model/problems.ts';
import type { Wording } from '../model/remedy.ts';
import { worded } from '../model/remedy.ts';
import { FailedError, TimeoutError } from './errors.ts';
import type { Pace } from './operation.ts';
import { type Observer, type Outcome, type Step, type StepState, type Waiting, waiting } from './step.ts';
import { orderSteps } from './step-graph.ts';

/** How a run ended. `waiting` comes only from a run that does not wait. */
export interface Progress {
  readonly state: Outcome['state'];
  /** The steps that are waiting or held. */
  readonly pending: readonly { readonly step: Step; readonly outcome: Exclude<Outcome, { state: 'done' }> }[];
  /** Every step is done, and one has asked for all to be run once more. */
  readonly again?: boolean;
}

const WATCH_FAILURE_PAUSE_MS = 500;

async function wake({ wakeOn = [], retryInMs }: Waiting, signal: AbortSignal): Promise<void> {
  const racing = childController(signal);
  const changes = wakeOn.map((listing) =>
    listing.changed(racing.signal).catch(() => sleep(WATCH_FAILURE_PAUSE_MS, racing.signal)),
  );
  try {
    await Promise.race([...changes, sleep(retryInMs ?? (wakeOn.length > 0 ? 5000 : 500), racing.signal)]);
  } finally {
    racing.abort();
  }
}

/** What a run still waits for, a line for each step. */
export function describePending({ pending }: Pick<Progress, 'pending'>, wording: Wording): string {
  return pending.map(({ step, outcome }) => `${step.title}: ${worded(outcome, wording).reason}`).join('\n');
}

function failureOf(pending: Progress['pending'], ...heading: string[]): FailedError {
  const lines = [...heading, ...pending.map(({ step, outcome }) => `${step.title}: ${outcome.reason}`)];
  return new FailedError(problem(lines.join('\n'), ...pending.flatMap(({ outcome }) => outcome.remedies ?? [])));
}

/** Runs each step as soon as those that it needs are done. The first failure is thrown once all have stopped. */
export async function runSteps(given: readonly Step[], pace: Pace, observer: Observer = {}): Promise<Progress> {
  const steps = orderSteps(given);
  const states = new Map<Step, StepState>();
  const started = new Map<string, Promise<boolean>>();
  const stop = childController(pace.signal);
  const failures: unknown[] = [];

  function report(step: Step, state: StepState): void {
    states.set(step, state);
    observer.step?.(step, state);
  }

  async function attempt(step: Step): Promise<Outcome> {
    try {
      return await step.run();
    } catch (error) {
      // After a conflict, too, the step looks again.
      if (isTransient(error) || hasStatus(error, 409)) return waiting(error.message, { retryInMs: 1000 });
      if (!(error instanceof ApiError || error instanceof ConnectionError)) throw error;
      throw new FailedError(`${step.title}: ${messageOf(error)}`, { cause: error });
    }
  }

  async function settle(step: Step): Promise<boolean> {
    const ready = await Promise.all(steps.filter(({ name }) => step.needs.includes(name)).map(start));
    if (ready.includes(false) || stop.signal.aborted) {
      report(step, { state: 'blocked' });
      return false;
    }
    report(step, { state: 'running' });
    try {
      for (;;) {
        const since = performance.now();
        const outcome = await attempt(step);
        report(step, outcome);
        if (outcome.state !== 'waiting') return outcome.state === 'done';
        if (pace.wait && outcome.stuck) throw failureOf([{ step, outcome }]);
        if (pace.wait) await wake(outcome, stop.signal);
        else if (outcome.stuck || !(await pace.linger?.(since))) return false;
      }
    } catch (error) {
      if (stop.signal.aborted) return false;
      report(step, { state: 'failed' });
      failures.push(error);
      if (pace.wait) stop.abort(error);
      return false;
    }
  }

  function start(step: Step): Promise<boolean> {
    const settled = started.get(step.name) ?? settle(step);
    started.set(step.name, settled);
    return settled;
  }

  observer.steps?.(steps);
  const finished = (await Promise.all(steps.map(start))).every(Boolean);
  stop.abort();
  const pending = [...states].flatMap(([step, outcome]) => {
    if (outcome.state === 'running') return [{ step, outcome: waiting('no answer from the cluster') }];
    return outcome.state === 'waiting' || outcome.state === 'held' ? [{ step, outcome }] : [];
  });
  if (failures.length > 0) throw failures[0];
  if (!finished && pace.signal?.aborted) {
    const { reason } = pace.signal;
    throw reason instanceof TimeoutError ? failureOf(pending, reason.message) : reason;
  }
  const isHeld = pending.every(({ outcome }) => outcome.state === 'held');
  const again = finished && [...states.values()].some((outcome) => outcome.state === 'done' && outcome.again);
  return { state: finished ? 'done' : isHeld ? 'held' : 'waiting', pending, ...(again && { again }) };
}
