/** Most urgent first: something changed; work under way wants another look; resyncs and retries. */
export const PRIORITIES = ['change', 'progress', 'background'] as const;
export type Priority = (typeof PRIORITIES)[number];

/** When a key is to be worked on again, unless something adds it sooner. */
export interface Requeue {
  readonly afterMs: number;
  readonly priority: Priority;
}

/** Awaits something slow that costs us nothing, and lets another key have the worker meanwhile. */
export type Aside = <T>(awaited: Promise<T>) => Promise<T>;

interface Run {
  readonly priority: Priority;
  readonly since: number;
  readonly done: Promise<void>;
  hasWorker: boolean;
  /** Set while it wants its worker back. */
  resume?: () => void;
}

export interface QueueOptions {
  readonly workers: number;
  /** A rejection brings the key back after a delay that doubles with each one in a row. */
  work(key: string, aside: Aside): Promise<Requeue | undefined>;
  added?(): void;
  started?(waitedMs: number): void;
}

const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 60_000;

/**
 * Holds a key once, however often it is added, and gives it to one worker at a time. A key that is added while it is
 * worked on runs once more. Background work gets at least one worker and at most half, so it neither starves nor
 * lets keys that keep failing slowly hold up the others. While a change is worked on, it gets only that one, as all share
 * a thread.
 */
export class WorkQueue {
  /** By priority: each key with the time when it was added. A key that is running is passed over. */
  readonly #waiting = { change: new Map(), progress: new Map(), background: new Map() } as Readonly<
    Record<Priority, Map<string, number>>
  >;
  readonly #running = new Map<string, Run>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #stopped = false;

  constructor(readonly options: QueueOptions) {}

  depth(priority: Priority): number {
    return this.#waiting[priority].size;
  }

  /** For how long each key that has a worker has been running. */
  get runningMs(): number[] {
    return this.#working.map(({ since }) => performance.now() - since);
  }

  add(key: string, priority: Priority = 'change'): void {
    if (this.#stopped) return;
    const held = PRIORITIES.find((lane) => this.#waiting[lane].has(key));
    if (held && PRIORITIES.indexOf(held) <= PRIORITIES.indexOf(priority)) return;
    this.#waiting[priority].set(key, (held && this.#waiting[held].get(key)) ?? performance.now());
    if (held) this.#waiting[held].delete(key);
    else this.options.added?.();
    queueMicrotask(() => this.#dispatch());
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    for (const lane of PRIORITIES) this.#waiting[lane].clear();
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  get #working(): Run[] {
    return [...this.#running.values()].filter(({ hasWorker }) => hasWorker);
  }

  /** In each lane, a run that is back from a wait goes before the keys. */
  #next(): Run | [string, Priority] | undefined {
    const { workers } = this.options;
    const background = this.#working.filter(({ priority }) => priority === 'background').length;
    const isUrgent = this.#working.some(({ priority }) => priority === 'change');
    const lanes: Priority[] = ['change', 'progress'];
    if (background === 0 && workers > 1) lanes.unshift('background');
    else if (background < (isUrgent ? 1 : Math.max(1, Math.floor(workers / 2)))) lanes.push('background');
    for (const lane of lanes) {
      for (const run of this.#running.values()) if (run.resume && run.priority === lane) return run;
      for (const key of this.#waiting[lane].keys()) if (!this.#running.has(key)) return [key, lane];
    }
    return undefined;
  }

  #dispatch(): void {
    while (this.#working.length < this.options.workers) {
      const next = this.#next();
      if (!next) return;
      if (!Array.isArray(next)) {
        next.resume?.();
        continue;
      }
      const [key, priority] = next;
      const since = performance.now();
      this.options.started?.(since - (this.#waiting[priority].get(key) ?? since));
      this.#waiting[priority].delete(key);
      clearTimeout(this.#timers.get(key));
      this.#timers.delete(key);
      const done = Promise.resolve().then(() => this.#run(key, run));
      const run: Run = { priority, since, done, hasWorker: true };
      this.#running.set(key, run);
    }
  }

  #aside<T>(run: Run, awaited: Promise<T>): Promise<T> {
    run.hasWorker = false;
    this.#dispatch();
    const regainWorker = (resolve: () => void): void => {
      run.resume = () => {
        Object.assign(run, { hasWorker: true, resume: undefined });
        resolve();
      };
      this.#dispatch();
    };
    return awaited.finally(() => new Promise<void>(regainWorker));
  }

  async #run(key: string, run: Run): Promise<void> {
    let requeue: Requeue | undefined;
    try {
      requeue = await this.options.work(key, (awaited) => this.#aside(run, awaited));
      this.#failures.delete(key);
    } catch {
      const failures = this.#failures.get(key) ?? 0;
      this.#failures.set(key, failures + 1);
      requeue = { afterMs: Math.min(FIRST_BACKOFF_MS * 2 ** failures, LONGEST_BACKOFF_MS), priority: 'background' };
    }
    if (requeue && !this.#stopped) {
      const { afterMs, priority } = requeue;
      const timer = setTimeout(() => this.add(key, priority), Math.min(afterMs, 2 ** 31 - 1));
      this.#timers.set(key, timer);
    }
    this.#running.delete(key);
    this.#dispatch();
  }
}
