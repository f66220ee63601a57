import { setImmediate } from 'node:timers/promises';
import type { Chart } from '../../../adapters/charts/contents.js';
import { crdFilesIn, type ManifestObject, objectsIn } from '../../../adapters/helm/manifest.js';
import { countAndName } from '../../../protocol/text.js';
import { titleOf } from '../../../rules/manifest/changes.js';
import { apiVersionsOf, CRD, type Crd, crdOf, describeCrdChange } from '../../../rules/manifest/crds.js';
import { storageRemedy, storedVersionsLost } from '../../../rules/manifest/crds.js';
import type { LiveRelease } from '../live-release.js';
import { type Rendering, renderOffline, type RenderRequest } from '../render.js';
import { type Change, type Checks, isRecreated, reportRefusal } from './context.js';
import type { Forecast } from './forecast.js';

/** What a hop's crds/ changes, against the hop before, or for the first against the cluster. */
export interface CrdChange {
  name: string;
  change: string;
}

/** Follows a chart's crds/ from hop to hop. `helm upgrade` ignores that folder, and `helm install` adds what is missing. */
export class CrdCheck {
  private shipped?: Map<string, Crd>;

  constructor(private readonly checks: Checks) {}

  /** Hops must come in order. */
  async changesIn(objects: readonly ManifestObject[]): Promise<CrdChange[]> {
    const { shipped } = this;
    const crds = objects.map(crdOf);
    this.shipped = new Map(crds.map((crd) => [crd.name, crd]));
    const changes = crds.map(async (crd): Promise<CrdChange[]> => {
      const before = shipped ? shipped.get(crd.name) : await this.checks.forecast.crd(crd.name);
      const change = before === 'unreadable' ? undefined : describeCrdChange(before, crd);
      return change === undefined ? [] : [{ name: crd.name, change }];
    });
    const gone = [...(shipped?.keys() ?? [])].filter((name) => !this.shipped?.has(name));
    return [...(await Promise.all(changes)).flat(), ...gone.map((name) => ({ name, change: 'no longer shipped' }))];
  }

  /** Tries the CRDs that a hop will apply, and returns those that are to be deleted first. */
  async apply(version: string, objects: readonly ManifestObject[], { onlyMissing = false }): Promise<ManifestObject[]> {
    const { forecast, dryRun, release } = this.checks;
    const recreated = [];
    for (const object of objects) {
      const crd = crdOf(object);
      const before = await forecast.crd(crd.name);
      if (before !== undefined && (onlyMissing || (before !== 'unreadable' && before.digest === crd.digest))) continue;
      const change = { version, name: { kind: CRD, name: crd.name }, object };
      if (!release.spec.via && (await checkStoredVersions(this.checks, change))) recreated.push(object);
      const refusal = release.spec.via ? undefined : await dryRun.applyCrd(object);
      if (refusal) reportRefusal(this.checks, change, refusal);
      if (before === undefined) forecast.plan(object, '');
      await forecast.planCrd(crd.name, crd);
    }
    return recreated;
  }

  /** Whether a template's error speaks of a CRD in the last hop's crds/ that the cluster will not serve in full. */
  async explains(error: string): Promise<boolean> {
    const { apiVersions } = await this.checks.forecast.capabilities();
    const lacking = [...(this.shipped?.values() ?? [])].filter(({ group, served }) =>
      served.some((version) => !apiVersions.includes(`${group}/${version}`)),
    );
    return speaksOf(error, lacking);
  }

  /** After the last hop: warns of the CRDs that the cluster will have otherwise than that version ships them. */
  async warnOfThoseLeftBehind(version: string): Promise<void> {
    const { forecast, findings } = this.checks;
    const [missing, outdated]: [string[], string[]] = [[], []];
    for (const crd of this.shipped?.values() ?? []) {
      const held = await forecast.crd(crd.name);
      if (held === undefined) missing.push(crd.name);
      else if (held !== 'unreadable' && held.digest !== crd.digest) outdated.push(crd.name);
    }
    const parts = [
      ...(missing.length > 0 ? [`lack ${countAndName(missing, 'CRD')}`] : []),
      ...(outdated.length > 0 ? [`have other schemas for ${countAndName(outdated, 'CRD')}`] : []),
    ];
    if (parts.length === 0) return;
    const fact = `${findings.subject(version)} ships CRDs that \`crds: skip\` leaves behind: the cluster will ${parts.join(', and ')}`;
    findings.add('warning', 'crd', `${fact}. Set \`crds: apply\`, unless something else manages them.`);
  }
}

/** Reports a CRD that drops a version in which objects are stored, and returns whether it is to be recreated for that. */
export async function checkStoredVersions(checks: Checks, change: Change): Promise<boolean> {
  const { version, name: object } = change;
  const [before, after] = [await checks.forecast.crd(object.name), crdOf(change.object)];
  const lost = before === 'unreadable' ? [] : storedVersionsLost(before, after);
  if (lost.length === 0 || typeof before !== 'object') return false;
  if (isRecreated(checks, change, undefined)) return true;
  const fact = `${checks.findings.subject(version)} drops ${lost.join(' and ')} from ${titleOf(object)}, whose status.storedVersions has it, so the API server refuses it`;
  checks.findings.addHazard({ kind: 'crd', object, version, fact, remedy: storageRemedy(before, after) });
  return false;
}

/** A template that looks up a CRD which its own hop will bring is not at fault: it cannot be rendered yet. */
export function awaitingCrds(
  rendering: Rendering,
  chart: Chart,
  crds: readonly ManifestObject[],
  forecast: Forecast,
): Rendering {
  const groups = forecast.changedGroups();
  const pending = crds.map(crdOf).filter(({ group }) => groups.includes(group));
  return chart.usesLookup && speaksOf(rendering.error ?? '', pending) ? {} : rendering;
}

function speaksOf(error: string, crds: readonly Crd[]): boolean {
  return crds.some(({ group, kind }) => [group, kind, 'CRD', CRD].some((word) => error.includes(word)));
}

/** The objects in the crds/ of a chart and of its enabled subcharts. */
export async function crdsOf(release: LiveRelease, request: RenderRequest): Promise<ManifestObject[]> {
  const all = await parse(request.chart.crdFiles);
  if (!request.chart.hasSubchartCrds) return all;
  // Only Helm knows which subcharts are enabled, and a template may insist on the CRDs before it says so.
  const { kubeVersion, apiVersions } = request.capabilities;
  const capabilities = { kubeVersion, apiVersions: [...apiVersions, ...all.map(crdOf).flatMap(apiVersionsOf)] };
  const raw = { ...request, capabilities, skipsPostRenderer: true };
  const { manifest } = await renderOffline(release, raw, ['--include-crds']);
  return manifest === undefined ? all : parse(crdFilesIn(manifest));
}

/** A chart's CRDs can be megabytes, so the event loop gets a turn after each file. */
async function parse(files: string[]): Promise<ManifestObject[]> {
  const objects = [];
  for (const text of files) objects.push(...(await setImmediate(objectsIn(text))));
  return objects;
}
