export { upgradePlan } from './plan/upgrade-plan.js';
export { upgradeNode } from './steps/nodes/upgrade-node.js';
export { upgradeRelease } from './steps/release/upgrade-release.js';
export { deliverNotices } from './notification-delivery.js';
