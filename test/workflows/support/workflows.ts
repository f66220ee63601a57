// The real plan workflow and unit frame, with the units' work left to a stand-in.
import { runUnit, activities } from '../../../src/workflows/unit.js';

export { deliverNotices } from '../../../src/workflows/notification-delivery.js';
export { upgradePlan } from '../../../src/workflows/plan/upgrade-plan.js';

export function upgradeNode(unit) {
  return runUnit(unit, () => activities('Stand-in').work(unit));
}

export const upgradeRelease = upgradeNode;
