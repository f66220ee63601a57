import type { RunStep } from '../model.js';
import { action } from '../schema/actions.js';
import { lacking, type StepKind, untimed } from './kind.js';

export const runKind: StepKind<RunStep> = {
  schema: action,
  description: 'Runs one command or Job, once.',
  target: ({ run }) => ({ run: untimed(run) }),
  placeholderIssue: lacking('run', 'node', 'version', 'from'),
  actions: ({ run }) => [run],
};
