import { Context } from '@temporalio/activity';
import type {
  HopPullRequest,
  HopUnit,
  PinReleaseRequest,
  ProposeRequest,
  ReleasePin,
  ReleasePrecheckRequest,
} from '../../protocol/steps/release.js';
import type { Precheck } from '../../protocol/units.js';
import type { Dependencies } from '../dependencies.js';
import { testHop } from './chart-test.js';
import { pinRelease } from './pin.js';
import type { Deployed } from './position.js';
import { precheckRelease } from './precheck.js';
import { recoverHop } from './recover.js';
import { rollBackHop } from './rollback.js';
import { deployHop, prepareHop } from './upgrade.js';
import { awaitDeployment, type Baselines, preparePublication, publishHop } from './via/hop.js';
import { proposeHop, withdrawHop, type WithdrawRequest } from './via/pull-request.js';

export interface ReleaseActivities {
  pinRelease: (request: PinReleaseRequest) => Promise<ReleasePin>;
  /** The precheck. */
  surveyRelease: (request: ReleasePrecheckRequest) => Promise<Precheck>;
  prepareHop: (unit: HopUnit) => Promise<{ isDeployed: boolean }>;
  deployHop: (unit: HopUnit) => Promise<Deployed>;
  recoverHop: (unit: HopUnit) => Promise<string | undefined>;
  testHop: (unit: HopUnit) => Promise<void>;
  rollBackHop: (unit: HopUnit) => Promise<string>;
  /** These three take the place of `prepareHop` and `deployHop` in a `via` step. */
  prepareCommit: (unit: HopUnit) => Promise<{ isDeployed: boolean }>;
  commitHop: (unit: HopUnit) => Promise<Baselines>;
  awaitFlux: (request: { unit: HopUnit; asked: Baselines }) => Promise<Deployed>;
  proposeHop: (request: ProposeRequest) => Promise<HopPullRequest | undefined>;
  withdrawHop: (request: WithdrawRequest) => Promise<void>;
}

export function releaseActivities(deps: Dependencies): ReleaseActivities {
  return {
    pinRelease: (request) => pinRelease(deps, request, Context.current().cancellationSignal),
    surveyRelease: (request) => precheckRelease(deps, request),
    prepareHop: (unit) => prepareHop(deps, unit),
    deployHop: (unit) => deployHop(deps, unit),
    recoverHop: (unit) => recoverHop(deps, unit),
    testHop: (unit) => testHop(deps, unit),
    rollBackHop: (unit) => rollBackHop(deps, unit),
    prepareCommit: (unit) => preparePublication(deps, unit),
    commitHop: (unit) => publishHop(deps, unit),
    awaitFlux: ({ unit, asked }) => awaitDeployment(deps, unit, asked),
    proposeHop: (request) => proposeHop(deps, request),
    withdrawHop: (request) => withdrawHop(deps, request),
  };
}
