import { TransientError } from '../../protocol/errors.js';

/** A payload that none of this process's keys opens. An activity is retried, since a worker with the key may take it. */
export class MissingKeyError extends TransientError {
  override name = 'MissingKey';

  /** The message without its full stop, to end another. */
  get clause(): string {
    return this.message.replace(/\.$/, '');
  }
}

/** For a `catch`: says in a MissingKeyError which workflow was being read. */
export function namingWorkflow(workflowId: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof MissingKeyError
      ? new MissingKeyError(`Workflow ${workflowId} cannot be read. ${error.message}`)
      : error;
  };
}
