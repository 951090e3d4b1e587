import { jest } from '@jest/globals';
import { WorkQueue } from '../../../core/kube/work-queue.ts';

beforeEach(() => jest.useFakeTimers({ doNotFake: ['queueMicrotask'] }));
afterEach(() => jest.useRealTimers());

/** A queue whose work ends when the test says so. */
function manualQueue(workers) {
  const started = [];
  const running = new Map();
  const work = (key, aside) =>
    new Promise((resolve, reject) => {
      started.push(key);
      running.set(key, { resolve, reject, aside });
    });
  const queue = new WorkQueue({ workers, work });
  const pass = (ms = 0) => jest.advanceTimersByTimeAsync(ms);
  return {
    queue,
    started,
    pass,
    add(keys, priority?) {
      for (const key of keys) queue.add(key, priority);
      return pass();
    },
    finish(key, requeue?) {
      running.get(key).resolve(requeue);
      return pass();
    },
    /** Gives the function that ends the wait, after which the key shows in `started` once more. */
    async stepAside(key) {
      let answer;
      const awaited = new Promise((resolve) => {
        answer = resolve;
      });
      void running
        .get(key)
        .aside(awaited)
        .then(() => started.push(key.toUpperCase()));
      await pass();
      return () => pass(answer());
    },
    fail(key) {
      running.get(key).reject(new Error('failed'));
      return pass();
    },
  };
}

test('a key waits once, and one that is added while it runs goes to no second worker but runs once more', async () => {
  const { add, finish, started } = manualQueue(4);
  await add('aaa');
  await add('aa');
  expect(started).toEqual(['a']);
  await finish('a');
  await finish('a');
  expect(started).toEqual(['a', 'a']);
});

test('changes go before work under way, and a change moves a waiting key up', async () => {
  const { add, finish, started } = manualQueue(1);
  await add('x');
  await add('ab', 'background');
  await add('p', 'progress');
  await add('b');
  await add('b', 'background');
  for (const key of 'xbpa') await finish(key);
  expect(started.join('')).toBe('xbpa');
});

test('background work takes at most half of the workers, and is never left with none', async () => {
  const { add, finish, started } = manualQueue(4);
  await add('abc', 'background');
  await add('wxyz');
  expect(started.join('')).toBe('abwx');
  await finish('a');
  await finish('b');
  expect(started.join('')).toBe('abwxyc');
});

test('background work gets only one worker while a change is worked on', async () => {
  const { add, finish, started } = manualQueue(4);
  await add('x');
  await add('abc', 'background');
  expect(started.join('')).toBe('xa');
  await finish('x');
  expect(started.join('')).toBe('xab');
});

test('a key that waits aside gives up its worker, and gets the next free one before any other key', async () => {
  const { add, finish, stepAside, started } = manualQueue(1);
  await add('abc');
  const answer = await stepAside('a');
  await add('a');
  await answer();
  expect(started.join('')).toBe('ab');
  await finish('b');
  expect(started.join('')).toBe('abA');
  await finish('a');
  await finish('c');
  expect(started.join('')).toBe('abAca');
});

test('failures in a row double the delay, and a success resets it', async () => {
  const { add, fail, finish, pass, started } = manualQueue(1);
  const expectRetryAfter = async (ms) => {
    const runs = started.length;
    await fail('a');
    await pass(ms - 1);
    expect(started).toHaveLength(runs);
    await pass(1);
    expect(started).toHaveLength(runs + 1);
  };
  await add('a');
  for (const ms of [250, 500, 1000]) await expectRetryAfter(ms);
  await finish('a');
  await add('a');
  await expectRetryAfter(250);
});

test('a run replaces the timer of the one before', async () => {
  const { add, finish, pass, started } = manualQueue(1);
  await add('a');
  await finish('a', { afterMs: 1000, priority: 'progress' });
  await add('a');
  await finish('a', { afterMs: 5000, priority: 'background' });
  await pass(4999);
  expect(started).toHaveLength(2);
  await pass(1);
  expect(started).toHaveLength(3);
});

test('stopping waits for what runs, and starts nothing more', async () => {
  const { queue, add, finish, pass, started } = manualQueue(1);
  await add('ab');
  let stopped = false;
  queue.stop().then(() => {
    stopped = true;
  });
  await add('c');
  expect(stopped).toBe(false);
  await finish('a', { afterMs: 1, priority: 'change' });
  await pass(10);
  expect({ stopped, started, timers: jest.getTimerCount() }).toEqual({ stopped: true, started: ['a'], timers: 0 });
});
