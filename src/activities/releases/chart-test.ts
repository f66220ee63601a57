import { Context } from '@temporalio/activity';
import { errorIn, testCommand } from '../../adapters/helm/commands.js';
import { Problem } from '../../protocol/errors.js';
import type { HopUnit } from '../../protocol/units.js';
import { resultOf } from '../commands.js';
import { report, requirePermit } from '../plan-link.js';
import { attemptKey, helmDeadlineMs } from './attempts.js';
import { failedHookLog } from './diagnosis.js';
import { LiveRelease, type ReleaseDependencies } from './release.js';
import { secretsOf } from './values.js';

/** `helm test`, once for each admission. */
export async function testHop(deps: ReleaseDependencies, unit: HopUnit): Promise<void> {
  report(unit, 'test');
  const release = await LiveRelease.open(deps, unit.ref, unit.step.release);
  const [helm, { newest }] = await Promise.all([release.helm(), release.look()]);
  const timeoutMs = helmDeadlineMs(release);
  const end = await helm.run(testCommand(release.spec), {
    key: attemptKey(unit, 'test'),
    timeoutMs,
    secrets: await secretsOf(release, [newest]),
    // Where the tests are all of the unit, nothing has asked yet.
    beforeStart:
      unit.hop.purpose === 'test' ? () => requirePermit(unit, unit.step.before ? 'continue' : 'start') : undefined,
    signal: Context.current().cancellationSignal,
  });
  const { outcome, summary, exitCode } = resultOf(end, timeoutMs);
  if (outcome === 'succeeded') return;
  const cause = (exitCode !== undefined && errorIn(end.output)) || `helm test ${summary}`;
  const tested = (await release.look()).newest;
  const log = tested ? await failedHookLog(release, tested) : '';
  throw new Problem(
    `${release.title} failed its tests at ${unit.hop.version}: ${cause}; mend the cause, then retry${log}`,
  );
}
