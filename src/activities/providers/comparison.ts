import { TidegateError } from '../../protocol/errors.js';

/** For `.catch` on a read that serves only to compare two clusters: what cannot be read proves no mismatch. */
export function cannotCompare(error: unknown): undefined {
  if (error instanceof TidegateError) return undefined;
  throw error;
}
