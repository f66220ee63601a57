import { planWorkflow } from './plan/upgrade-plan.js';
import { DRIVERS } from './steps/index.js';

export { deliverNotices } from './notification-delivery.js';
export { upgradeNode } from './steps/nodes/upgrade-node.js';
export { upgradeRelease } from './steps/release/upgrade-release.js';

export const upgradePlan = planWorkflow(DRIVERS);
