import type { Pace } from '../../core/operations/planes.ts';
import type { Change } from '../../core/operations/progress.ts';
import type { Context } from '../runtime/reconciler.ts';

const QUIET_MS = 500;
/** The run holds a worker and the plane's lease meanwhile, and the status says nothing new. */
const LONGEST_MS = 3000;

/**
 * Keeps a run that has just made something going for as long as the host keeps reacting. Each of those reactions would
 * otherwise cost a whole new run.
 */
export function lingering(context: Context, changes: readonly Change[]): NonNullable<Pace['linger']> {
  let until: number | undefined;
  return async (since) => {
    if (changes.length === 0) return false;
    until ??= performance.now() + LONGEST_MS;
    const leftMs = until - performance.now();
    return leftMs > 0 && context.changes(since, Math.min(leftMs, QUIET_MS));
  };
}
