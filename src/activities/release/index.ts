import { Context } from '@temporalio/activity';
import { ChartRepositories } from '../../adapters/charts/repositories.js';
import type { ReleaseStep } from '../../plan/model.js';
import type { FollowResult, FollowRequest } from '../../protocol/follow.js';
import type { HopUnit, PinReleaseRequest, ReleasePin, ReleasePrecheckRequest, Precheck } from '../../protocol/units.js';
import type { ObserveRequest, StepResult } from '../../protocol/units.js';
import type { Dependencies } from '../dependencies.js';
import { followPlan } from '../follow/index.js';
import { type FluxActivities, fluxActivities } from '../gitops/flux/index.js';
import { testHop } from './chart-test.js';
import { observeRelease } from './observe.js';
import { checkReleaseStep, type CheckRequest, pinRelease } from './pin.js';
import { recoverHop } from './recover.js';
import { rollBackHop } from './rollback.js';
import { precheckRelease } from './precheck.js';
import { type Deployed, deployHop, prepareHop } from './upgrade.js';

export interface ReleaseActivities extends FluxActivities {
  checkReleaseStep: (request: CheckRequest) => Promise<{ total: number }>;
  pinRelease: (request: PinReleaseRequest) => Promise<ReleasePin>;
  surveyRelease: (request: ReleasePrecheckRequest) => Promise<Precheck>;
  observeRelease: (request: ObserveRequest<ReleaseStep>) => Promise<StepResult>;
  prepareHop: (unit: HopUnit) => Promise<{ isDeployed: boolean }>;
  deployHop: (unit: HopUnit) => Promise<Deployed>;
  recoverHop: (unit: HopUnit) => Promise<string | undefined>;
  testHop: (unit: HopUnit) => Promise<void>;
  rollBackHop: (unit: HopUnit) => Promise<string>;
  /** Here, to share what is remembered of chart repositories. */
  followPlan: (request: FollowRequest) => Promise<FollowResult>;
}

export function releaseActivities(dependencies: Dependencies): ReleaseActivities {
  const deps = { ...dependencies, charts: new ChartRepositories(dependencies) };
  return {
    ...fluxActivities(deps),
    checkReleaseStep: (request) => checkReleaseStep(deps, request),
    pinRelease: (request) => pinRelease(deps, request, Context.current().cancellationSignal),
    surveyRelease: (request) => precheckRelease(deps, request),
    observeRelease: (request) => observeRelease(deps, request),
    prepareHop: (unit) => prepareHop(deps, unit),
    deployHop: (unit) => deployHop(deps, unit),
    recoverHop: (unit) => recoverHop(deps, unit),
    testHop: (unit) => testHop(deps, unit),
    rollBackHop: (unit) => rollBackHop(deps, unit),
    followPlan: (request) => followPlan(deps, request),
  };
}
