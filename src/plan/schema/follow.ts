import { UsageError } from '../../protocol/errors.js';
import { isFollowed } from '../../protocol/follow.js';
import { type ValidationIssue, type Path, quote } from '../validation.js';
import type { DriftIgnore, Follow, Step } from '../model.js';
import { durationWithin, field, type Field, readText, text } from './fields.js';
import { namespace, selector } from './names.js';
import { block, list } from './structure.js';

const WEEK_MS = 7 * 86_400_000;

export const follow: Field<Follow> = block({
  interval: durationWithin(1000, WEEK_MS)
    .prefault('2m')
    .describe('How often to look at releases, repositories, channels and nodes.'),
  driftInterval: durationWithin(1000)
    .prefault('1h')
    .describe("How often to compare a release's objects with its manifest."),
})
  .meta({ id: 'follow' })
  .transform(({ interval, driftInterval }) => ({ intervalMs: interval, driftIntervalMs: driftInterval }));

const pointer = field({ title: 'JSON pointer', type: 'string' }, (value) => {
  const written = readText(value).trim();
  if (/^(\/([^~/]|~[01])+)*$/.test(written)) return written;
  throw new UsageError(
    `${quote(written)} is not a JSON pointer. Write it as /spec/replicas, with ~1 for a "/" in a key.`,
  );
});

export const driftIgnore: Field<DriftIgnore> = block({
  paths: list(pointer)
    .min(1, 'this lists no path. Add one, or "" for the whole object.')
    .describe('Fields that may differ, such as `/spec/replicas` (`""` for the whole object).'),
  target: block({
    kind: text.optional().describe("The object's kind, such as `Deployment`."),
    name: text.optional().describe("The object's name."),
    namespace: namespace.optional().describe("The object's namespace."),
    labelSelector: selector.optional().describe("A selector for the object's labels in the manifest."),
  })
    .optional()
    .describe('The objects whose fields may differ. Default: all.'),
});

/** A version that `minimumAge` holds back is taken only by a step that is followed. */
export function findUnfollowedAges(steps: { step: Step; path: Path }[], follows: boolean): ValidationIssue[] {
  const all = steps.map(({ step }) => step);
  const message = follows
    ? 'minimumAge needs a step that is followed, and a later step owns this release. Move it to that step.'
    : 'minimumAge needs a plan that follows. Add "follow: {}" to spec, or remove minimumAge.';
  return steps
    .filter(({ step }) => step.kind === 'release' && step.release.minimumAgeMs && !(follows && isFollowed(step, all)))
    .map(({ path }) => ({ path: [...path, 'release', 'minimumAge'], message }));
}
