import type { PlaneId } from '../core/model/names.ts';
import { InputError } from '../core/model/problems.ts';
import type { Wording } from '../core/model/remedy.ts';
import { worded } from '../core/model/remedy.ts';
import { dnsLabel } from '../core/model/scalars.ts';
import { DEFAULT_NAME, DEFAULT_NAMESPACE } from '../core/model/schema.ts';
import { childController, connect, KubeClient, loadContext, shareTerminal } from '../core/operations/cluster.ts';
import { hasStatus, mapProblems, TimeoutError } from '../core/operations/errors.ts';
import type { Operation } from '../core/operations/planes.ts';
import type { GlobalOptions, TimeoutOptions } from './definitions/shared.ts';
import type { Reporter } from './display.ts';
import { InterruptedError } from './exit.ts';
import { createProgress } from './progress.ts';
import { commandLineWording } from './remedies.ts';

/** A command's connection to the host, its time limit, and where its progress goes. */
export interface Session extends Operation {
  readonly signal: AbortSignal;
  readonly observer: Reporter;
  readonly wording: Wording;
}

const DEFAULT_TIMEOUT_MS = 600_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function planeId({ name = DEFAULT_NAME, namespace = DEFAULT_NAMESPACE }: GlobalOptions): PlaneId {
  for (const [flag, value] of Object.entries({ name, namespace })) {
    const issue = dnsLabel.safeParse(value).error?.issues[0];
    if (issue) throw new InputError(`--${flag}: ${issue.message}`);
  }
  return { name, namespace };
}

/** Runs a command's work against the host. The first Ctrl-C ends it cleanly, and the second at once. */
export async function withSession<T>(
  options: GlobalOptions & TimeoutOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { timeout = DEFAULT_TIMEOUT_MS } = options;
  const id = planeId(options);
  const connection = connect(loadContext(options));
  const wording = commandLineWording(id);
  const progress = await createProgress(wording);
  const controller = childController();
  const { signal } = controller;
  let awaited = '';
  const unshare = shareTerminal((plugin) => {
    awaited = `, waiting for the credential plugin ${plugin}`;
    const resume = progress.suspend();
    return () => {
      awaited = '';
      resume();
    };
  });
  const expire = (): void =>
    controller.abort(new TimeoutError(`gave up after ${timeout / 1000} s (--timeout)${awaited}`));
  const timer = timeout > 0 ? setTimeout(expire, Math.min(timeout, LONGEST_TIMER_MS)) : undefined;
  const interrupt = (): void => controller.abort(new InterruptedError('interrupted; run the command again to finish'));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  const onWarning = (message: string): void => progress.warning({ path: [], message });
  try {
    return await work({
      host: new KubeClient(connection, { signal, onWarning }),
      id,
      signal,
      wait: true,
      environment: process.env,
      observer: progress,
      wording,
    });
  } catch (error) {
    if (hasStatus(error, 401)) throw new Error(`${connection.server} does not accept the kubeconfig's credentials`);
    throw mapProblems(error, (each) => worded(each, wording));
  } finally {
    clearTimeout(timer);
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    connection.close();
    unshare();
    await progress.finish();
  }
}
