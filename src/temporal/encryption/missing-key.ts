import { TransientError } from '../../protocol/errors.js';

/** A payload that none of this process's keys opens. An activity is retried, since a worker with the key may take it. */
export class MissingKeyError extends TransientError {
  override name = 'MissingKey';
}

/** For a `catch`: says in a MissingKeyError what was being read. */
export function namingPlace(place: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof MissingKeyError ? new MissingKeyError(`${place} cannot be read. ${error.message}`) : error;
  };
}
