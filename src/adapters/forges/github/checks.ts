import { type Check, latestOf } from '../reviews.js';
import type { CheckRun } from './answers.js';
import type { Demand } from './demands.js';

const PASSING = ['success', 'neutral', 'skipped'];

export interface Reports {
  statuses: { id: number; context: string; state: string }[];
  /** Undefined if the token may not read them, as a fine-grained one may not in a private repository. */
  runs?: CheckRun[];
  /** Whether GitHub itself says that nothing has failed or is pending. */
  isClean: boolean;
}

/** The latest of each status and of each app's run, and a pending one for each that is required and missing. */
export function checksOf({ statuses, runs, isClean }: Reports, required: NonNullable<Demand['checks']>): Check[] {
  const reported: (Check & { appId?: number })[] = [
    ...latestOf(statuses, ({ context }) => context).map(({ context, state }) => ({
      name: context,
      state: stateOf(state !== 'pending', state),
    })),
    ...latestOf(runs ?? [], ({ app, name }) => `${app?.id} ${name}`).map(({ name, status, conclusion, app }) => ({
      name,
      state: stateOf(status === 'completed', conclusion),
      appId: app?.id,
    })),
  ];
  // A status does not say which app has set it.
  const missing = required.filter(
    ({ name, appId }) => !reported.some((it) => it.name === name && (!appId || !it.appId || it.appId === appId)),
  );
  const unread = runs ? [] : [{ name: 'check runs, which the token may not read' }];
  const state = !runs && isClean ? 'passed' : 'pending';
  return [...reported, ...[...missing, ...unread].map(({ name }): Check => ({ name, state }))];
}

function stateOf(hasEnded: boolean, outcome: string): Check['state'] {
  if (!hasEnded) return 'pending';
  return PASSING.includes(outcome) ? 'passed' : 'failed';
}
