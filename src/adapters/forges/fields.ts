import { z } from 'zod';

/** SHA-1 or SHA-256. It becomes part of paths, and of git's arguments. */
export const commitId = z.string().regex(/^([\da-f]{40}|[\da-f]{64})$/);

/** It is shown as a link. */
export const webPage = z.string().regex(/^https?:\/\/[^\s\p{C}]{1,1000}$/u);

export const optionalText = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

/** Go writes an empty list as null. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}
