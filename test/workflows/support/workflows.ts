// The real plan workflow and unit frame, with the units' work left to a stand-in.
import { proxyActivities } from '@temporalio/workflow';
import { patient } from '../../../src/workflows/activity-options.js';
import { runUnit } from '../../../src/workflows/unit.js';

export { deliverNotices } from '../../../src/workflows/courier.js';
export { upgradePlan } from '../../../src/workflows/plan.js';

const { work } = proxyActivities(patient('Stand-in'));

export function upgradeNode(unit) {
  return runUnit(unit, () => work(unit));
}

export const upgradeRelease = upgradeNode;
