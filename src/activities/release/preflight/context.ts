import type { ManifestObject } from '../../../adapters/helm/manifest.js';
import { type ObjectName, titleOf } from '../../../rules/manifest/changes.js';
import { isNamedIn } from '../../../rules/manifest/hazards.js';
import { lossByRecreating } from '../../../rules/manifest/recreation.js';
import type { LiveRelease } from '../live-release.js';
import type { DryRun, Refusal } from './dry-run.js';
import type { Findings } from './findings.js';
import type { Forecast } from './forecast.js';

/** What the checks of one preflight share. */
export interface Checks {
  release: LiveRelease;
  forecast: Forecast;
  findings: Findings;
  dryRun: DryRun;
  /** The account is a person's, and not the one that will run helm. */
  isPreview: boolean;
}

/** One object of one hop. */
export interface Change {
  version: string;
  name: ObjectName;
  /** With its namespace, if it has one. */
  object: ManifestObject;
}

const REMEDIES = {
  immutable:
    "Read the chart's upgrade notes; to delete it just before that hop, add to the release: recreate: [OBJECTS]",
  conflict: 'To keep those fields, put them in the values; to overwrite them, add to the release: forceConflicts: true',
  refused: 'Correct the values (`versionValues` apply to some versions only), or exclude that version',
  forbidden: "Grant that to the worker's account",
  'no-namespace': 'Create the namespace',
};

/** Reports the API server's refusal of an object. */
export function reportRefusal(checks: Checks, change: Change, { cause, why }: Refusal, isUncertain = false): void {
  const { findings, release, isPreview } = checks;
  const { version, name: object } = change;
  const [subject, title] = [findings.subject(version), titleOf(object)];
  if (cause === 'unknown' || (cause === 'forbidden' && (isPreview || isUncertain || release.spec.via))) {
    const fact = `${subject} could not be tried on ${title}: ${why}`;
    const remedy = 'A refusal would show only when the hop is taken';
    // Through Git the worker is not meant to have the right.
    if (!release.spec.via) findings.addHazard({ kind: 'unchecked', object, version, fact, remedy, isUncertain: true });
  } else if (cause === 'immutable' || cause === 'conflict') {
    const what = cause === 'conflict' ? `changes fields of ${title} that others have set` : `cannot update ${title}`;
    findings.addHazard({
      kind: cause,
      object,
      version,
      fact: `${subject} ${what}: ${why}`,
      remedy: REMEDIES[cause],
      isUncertain,
    });
  } else {
    const remedy = REMEDIES[cause === 'forbidden' || cause === 'no-namespace' ? cause : 'refused'];
    const fact = `${subject} has ${title}, which the API server refuses: ${why}`;
    findings.addHazard({ kind: 'refused', object, version, fact, remedy, isUncertain });
  }
}

/** Whether the plan has an object deleted and created anew. That is reported, as a hazard if it loses data. */
export function isRecreated({ release, findings }: Checks, change: Change, before: unknown): boolean {
  const { version, name, object } = change;
  if (!isNamedIn(release.spec.recreate, name, release.spec.namespace)) return false;
  const fact = `${findings.subject(version)} has ${titleOf(name)} deleted and created anew`;
  const loss = lossByRecreating(before, object);
  if (loss !== undefined)
    findings.addHazard({
      kind: 'data-loss',
      object: name,
      version,
      fact: `${fact}: ${loss}`,
      remedy: 'Back it up first',
    });
  return true;
}
