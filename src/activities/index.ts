import type { Dependencies } from './dependencies.js';
import { hookActivities } from './hooks.js';
import { nodeActivities, type NodeActivities } from './nodes/index.js';
import { notificationActivities, type NotificationActivities } from './notifications.js';
import { planActivities, type PlanActivities } from './plan.js';
import { releaseActivities, type ReleaseActivities } from './release/index.js';

export type Activities = PlanActivities &
  NodeActivities &
  NotificationActivities &
  ReleaseActivities &
  ReturnType<typeof hookActivities>;

export function createActivities(deps: Dependencies): Activities {
  const units = { ...nodeActivities(deps), ...releaseActivities(deps), ...hookActivities(deps) };
  return { ...units, ...planActivities(deps, units), ...notificationActivities(deps) };
}
