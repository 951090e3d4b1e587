import { TimeoutError } from '../../../core/engine/errors.ts';
import { runSteps } from '../../../core/engine/run-steps.ts';
import { DONE, waiting } from '../../../core/engine/step.ts';
import { ApiError } from '../../../core/kube/errors.ts';

const step = (name, needs, run = async () => DONE) => ({ name, title: name, needs, run });
const forEver = (name, details?) => step(name, [], async () => waiting(`${name} is slow`, details));
const never = () => {
  throw new Error('must not run');
};

test('steps run side by side, each after those that it needs', async () => {
  const order = [];
  let leftStarted;
  const rightWaitsForLeft = new Promise((resolve) => {
    leftStarted = resolve;
  });
  const noting =
    (name, work = async () => {}) =>
    async () => {
      await work();
      order.push(name);
      return DONE;
    };
  const steps = [
    step('last', ['left', 'right'], noting('last')),
    step(
      'right',
      ['first'],
      noting('right', () => rightWaitsForLeft.then(() => new Promise(setImmediate))),
    ),
    step(
      'left',
      ['first'],
      noting('left', async () => leftStarted()),
    ),
    step('first', [], noting('first')),
  ];
  expect(await runSteps(steps, { wait: true })).toEqual({ state: 'done', pending: [] });
  expect(order).toEqual(['first', 'left', 'right', 'last']);
});

test.each([
  [[step('a', [], never), step('b', ['aa'], never)], 'step "b" needs "aa", which is no step; did you mean "a"?'],
  [
    [step('z', [], never), step('a', ['b'], never), step('b', ['c'], never), step('c', ['b'], never)],
    'circle: b -> c -> b',
  ],
  [[step('a', ['a'], never)], 'circle: a -> a'],
  [[step('a', [], never), step('a', [], never)], 'two steps are named "a"'],
])('steps that cannot be put in order fail before any runs (%#)', async (steps, message) => {
  await expect(runSteps(steps, { wait: true })).rejects.toThrow(message);
});

test('a waiting step runs again when what it watches changes', async () => {
  let changes = 0;
  const listing = { changed: async () => changes++ };
  const watcher = step('watcher', [], async () =>
    changes < 3 ? waiting('not yet', { wakeOn: [listing], retryInMs: 1e9 }) : DONE,
  );
  expect((await runSteps([watcher], { wait: true })).state).toBe('done');
  expect(changes).toBe(3);
});

test.each([
  [2, {}, 'done', 3],
  [1, {}, 'waiting', 2],
  [2, { stuck: true }, 'waiting', 1],
])('a run that may linger %d times over a step that waits with %j', async (times, details, state, expectedTries) => {
  let tries = 0;
  const third = step('third', [], async () => (++tries < 3 ? waiting('not yet', details) : DONE));
  const result = await runSteps([third], { wait: false, linger: async () => tries <= times });
  expect([result.state, tries]).toEqual([state, expectedTries]);
});

test('a run that does not wait does all it can, and says what is pending', async () => {
  const done = [];
  const steps = [
    forEver('a', { stuck: true }),
    step('b', ['a'], never),
    step('c', [], async () => done.push('c') && DONE),
  ];
  expect(await runSteps(steps, { wait: false })).toMatchObject({
    state: 'waiting',
    pending: [{ step: { name: 'a' }, outcome: { reason: 'a is slow' } }],
  });
  expect(done).toEqual(['c']);
});

test('a hold ends the run as held, without what needs it', async () => {
  const held = step('a', [], async () => ({ state: 'held', reason: 'paused' }));
  expect((await runSteps([held, step('b', ['a'], never)], { wait: true })).state).toBe('held');
});

test('a failure or a stuck step ends the waiting of the others, and is named', async () => {
  const failing = step('b', [], () => Promise.reject(new ApiError('no', 403)));
  await expect(runSteps([forEver('a'), failing], { wait: true })).rejects.toThrow(/^b: no$/);
  await expect(runSteps([forEver('a'), forEver('b', { stuck: true })], { wait: true })).rejects.toThrow(
    /^b: b is slow$/,
  );
});

test.each([409, 503])('a %d is a reason to wait, not a failure', async (code) => {
  const { pending } = await runSteps([step('a', [], () => Promise.reject(new ApiError('later', code)))], {
    wait: false,
  });
  expect(pending[0].outcome).toMatchObject({ state: 'waiting', reason: 'later' });
});

test('at the time limit, the error says what each step was waiting for', async () => {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new TimeoutError('time is up')), 20);
  const running = runSteps([forEver('a'), forEver('b'), step('c', ['a'], never)], {
    wait: true,
    signal: controller.signal,
  });
  await expect(running).rejects.toThrow(/^time is up\na: a is slow\nb: b is slow$/);
});
