import type { ReleaseStep } from '../../plan/model.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import type { StepBackend } from '../backend.js';
import type { Dependencies } from '../dependencies.js';
import { namedSecrets } from '../named-secrets.js';
import { LiveRelease } from './live-release.js';
import { observeRelease } from './observe.js';
import { checkReleaseStep, earlierSteps } from './pin.js';
import { secretsOf } from './values.js';

export function releaseBackend(deps: Dependencies): StepBackend<ReleaseStep, HopUnit> {
  return {
    check: ({ ref, step, plan }) => checkReleaseStep(deps, { ref, step, earlier: earlierSteps(step, plan) }),
    observeResult: (request) => observeRelease(deps, request),

    async secrets({ ref, step }) {
      const release = await LiveRelease.open(deps, ref, step.release);
      const { current, newest, revisions } = await release.read();
      const [named, held] = await Promise.all([
        namedSecrets(release.cluster, step),
        secretsOf(release, [current, newest, revisions.at(-2)]),
      ]);
      return [...named, ...held];
    },

    timeoutMs: ({ health, release }, activity) => (activity === 'recoverHop' ? health : release).timeoutMs,
    contextOf: ({ hop, from, step }) => ({ version: hop.version, from, release: step.release }),
  };
}
