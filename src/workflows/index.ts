export { upgradePlan } from './plan.js';
