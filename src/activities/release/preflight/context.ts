import type { ManifestObject } from '../../../adapters/helm/manifest.js';
import { type ObjectName, titleOf } from '../../../rules/manifest/changes.js';
import { isNamedIn, lossWith } from '../../../rules/manifest/hazards.js';
import { lossByRecreating } from '../../../rules/manifest/recreation.js';
import type { LiveRelease } from '../live-release.js';
import type { DryRun, Refusal } from './dry-run.js';
import type { Findings, Hazard } from './findings.js';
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

const INVALID = {
  kind: 'refused',
  fact: (title: string, why: string) => `has ${title}, which the API server refuses: ${why}`,
  remedy: 'Correct the values (`versionValues` apply to some versions only), or exclude that version',
} as const;

const FOREIGN = {
  kind: 'refused',
  fact: (title: string, why: string) => `adds ${title}, which exists by then and belongs to ${why}, so Helm refuses it`,
  remedy:
    'To hand it over, set its label app.kubernetes.io/managed-by=Helm and its annotations meta.helm.sh/release-name ' +
    'and meta.helm.sh/release-namespace',
} as const;

const RECREATE = 'to delete it just before that hop, add to the release: recreate: [OBJECTS]';

const WORDING: Record<
  Refusal['cause'],
  Pick<Hazard, 'kind' | 'remedy'> & { fact(title: string, why: string): string }
> = {
  invalid: INVALID,
  denied: INVALID,
  forbidden: { ...INVALID, remedy: "Grant that to the worker's account" },
  'no-namespace': { ...INVALID, remedy: 'Create the namespace' },
  foreign: FOREIGN,
  unowned: { ...FOREIGN, remedy: `${FOREIGN.remedy}; ${RECREATE}` },
  immutable: {
    kind: 'immutable',
    fact: (title, why) => `cannot update ${title}: ${why}`,
    remedy: `Read the chart's upgrade notes; ${RECREATE}`,
  },
  conflict: {
    kind: 'conflict',
    fact: (title, why) => `changes fields of ${title} that others have set: ${why}`,
    remedy: 'To keep those fields, put them in the values; to overwrite them, add to the release: forceConflicts: true',
  },
  unknown: {
    kind: 'unchecked',
    fact: (title, why) => `could not be tried on ${title}: ${why}`,
    remedy: 'A refusal would show only when the hop is taken',
  },
};

export function reportRefusal(checks: Checks, change: Change, { cause, why }: Refusal, isUncertain = false): void {
  const { findings, release, isPreview } = checks;
  const { version, name: object } = change;
  const { via } = release.spec;
  const isUntried = cause === 'unknown' || (cause === 'forbidden' && (isPreview || isUncertain || via !== undefined));
  // Through Git the worker is not meant to have the rights.
  if (isUntried && via) return;
  // What holds data can be handed over, so deleting it is not suggested.
  const holdsData = cause === 'unowned' && lossWith(object.kind) !== undefined;
  const wording = holdsData ? FOREIGN : WORDING[isUntried ? 'unknown' : cause];
  const fact = `${findings.subject(version)} ${wording.fact(titleOf(object), why)}`;
  findings.addHazard({ ...wording, object, version, fact, isUncertain: isUncertain || isUntried });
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
