import type { WaitStep } from '../model.js';
import { timeLimit } from '../schema/fields.js';
import { lacking, type StepKind } from './kind.js';

export const waitKind: StepKind<WaitStep> = {
  schema: timeLimit.transform((durationMs) => ({ durationMs })),
  description: 'Waits until health and checks have held for this long without a break.',
  onlyWatches: true,
  // Like a delay, a soak that is under way takes the length that an edit gives it.
  target: () => ({ wait: true }),
  placeholderIssue: lacking('wait', 'node', 'version', 'from'),
};
