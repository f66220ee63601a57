import { plansOf } from '../plan/fleet/cluster-plan.js';
import type { Fleet } from '../plan/fleet/model.js';
import type { Plan } from '../plan/model.js';
import { commandsOf } from '../plan/steps/index.js';

/** For an embedded worker: the commands of the file that it was given, whatever anyone else starts on its queue. */
export function onlyCommandsOf(plan: Plan | Fleet): string[][] {
  return plansOf(plan).flatMap(({ steps }) => steps.flatMap(commandsOf));
}
