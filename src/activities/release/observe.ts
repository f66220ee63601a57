import { compareVersions } from '../../plan/version-range.js';
import type { ReleaseResultRequest } from '../../protocol/steps/release.js';
import type { StepResult } from '../../protocol/units.js';
import { isSameVersion } from '../../rules/flux/helm-release.js';
import { isSatisfied } from '../../rules/hops/request.js';
import type { Dependencies } from '../dependencies.js';
import { LiveRelease } from './live-release.js';
import { siblingsOf } from './via/open.js';

const MAX_CAVEATS = 10;

/** What Helm's records say of a step's releases, and where that is not what the step asked for. */
export async function observeRelease(deps: Dependencies, request: ReleaseResultRequest): Promise<StepResult> {
  const release = await LiveRelease.open(deps, request.ref, request.step.release);
  const result = await observeOne(release, request);
  const others = await Promise.all((await siblingsOf(release)).map((sibling) => observeOne(sibling, request)));
  return { ...result, caveats: [result, ...others].flatMap(({ caveats }) => caveats).slice(0, MAX_CAVEATS) };
}

async function observeOne(release: LiveRelease, request: ReleaseResultRequest): Promise<StepResult> {
  const { deployed, current, newest } = await release.read();
  const unsettled =
    newest && newest !== current ? [`revision ${newest.number} of ${release.title} is ${newest.status}`] : [];
  if (!deployed) return { caveats: [`${release.title} is not installed`] };
  const { version, appVersion } = deployed;
  const caveats = [
    ...offTarget(request, version).map((how) => `${release.title} is at ${version}, ${how}`),
    ...(release.isRenamedSince(deployed) ? [`${release.title} is still of the chart ${deployed.chart}`] : []),
    ...unsettled,
  ];
  return { version, appVersion, revision: current?.number, caveats };
}

function offTarget({ step, target, isSuperseded, wasBeyond }: ReleaseResultRequest, version: string): string[] {
  const isShort = target !== undefined && !isSameVersion(version, target) && compareVersions(version, target) <= 0;
  if (isShort) return [`short of its target ${target}`];
  const isBeyond = wasBeyond ?? (target !== undefined && compareVersions(version, target) > 0);
  return isBeyond && !isSuperseded && !isSatisfied({ from: version, range: step.release.version })
    ? [`beyond its target ${step.release.version}`]
    : [];
}
