export { upgradePlan } from './plan.js';
export { upgradeNode } from './node.js';
export { upgradeRelease } from './hop.js';
export { deliverNotices } from './courier.js';
