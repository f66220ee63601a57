import { errorIn, testCommand } from '../../adapters/helm/commands.js';
import type { ProcessEnd } from '../../adapters/process/state.js';
import { TidegateError, UnknownOutcome } from '../../protocol/errors.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { resultOf } from '../commands.js';
import type { Dependencies } from '../dependencies.js';
import { requirePermit } from '../hooks.js';
import { attemptKey } from './attempts.js';
import { failedHookLog } from './diagnosis.js';
import { LiveRelease } from './live-release.js';
import { breakIfStale, endOf, helmDeadlineMs, hostKey, runUnderLock } from './release-lock.js';
import { secretsOf } from './values.js';

/** `helm test`, once for each admission. */
export async function testHop(deps: Dependencies, unit: HopUnit): Promise<void> {
  deps.reports.report(unit, 'test');
  const release = await LiveRelease.open(deps, unit.ref, unit.step.release);
  const key = `${attemptKey(unit, 'test')}-${hostKey(deps.home)}`;
  const end = (await endOf(release, key)) ?? (await runTests(release, unit, key));
  await breakIfStale(release);
  const { outcome, summary, exitCode } = resultOf(end, helmDeadlineMs(release));
  if (outcome === 'succeeded') return;
  const cause = (exitCode !== undefined && errorIn(end.output)) || `helm test ${summary}`;
  const tested = (await release.read()).newest;
  const log = tested ? await failedHookLog(release, tested) : '';
  throw new (outcome === 'unknown' ? UnknownOutcome : TidegateError)(
    `${release.title} failed its tests at ${unit.hop.version}: ${cause}; fix the cause, then retry${log}`,
  );
}

async function runTests(release: LiveRelease, unit: HopUnit, key: string): Promise<ProcessEnd> {
  const { newest } = await release.read();
  return runUnderLock(release, unit, {
    key,
    newest,
    stage: 'test',
    command: () => testCommand(release.spec),
    secrets: await secretsOf(release, [newest]),
    // A unit that only runs the tests has not asked for a permit yet.
    beforeStart: unit.hop.purpose === 'test' ? () => requirePermit(release.deps, unit) : undefined,
  });
}
