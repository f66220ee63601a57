import { oneLine } from '../adapters/redaction.js';
import { UNIT_PLACEHOLDER } from '../plan/placeholders.js';
import { TidegateError } from '../protocol/errors.js';
import type { Unit } from '../protocol/units.js';
import type { Dependencies } from './dependencies.js';

/** The environment variables that tell a unit's commands and Jobs what it is about. */
export type Variables = Record<`TIDEGATE_${string}`, string | undefined>;

export function variablesOf(deps: Pick<Dependencies, 'backendOf'>, unit: Unit): Variables {
  const { node, version, from = '', release, replaced } = deps.backendOf(unit.step).contextOf(unit);
  return {
    TIDEGATE_NODE: replaced ?? node?.name,
    TIDEGATE_NEW_NODE: replaced && node?.name,
    TIDEGATE_VERSION: version,
    TIDEGATE_FROM: from,
    TIDEGATE_PLAN: unit.ref.plan,
    TIDEGATE_STEP: unit.step.name,
    TIDEGATE_RELEASE: release?.name,
    TIDEGATE_RELEASE_NAMESPACE: release?.namespace,
  };
}

/** Fills in `{{node}}`, `{{version}}` and `{{from}}` in every string of a value, such as an argv or a Job. */
export function fillPlaceholders<Value>(value: Value, variables: Variables): Value {
  return JSON.parse(JSON.stringify(value), (_, part: unknown) => {
    if (typeof part !== 'string') return part;
    return part.replace(UNIT_PLACEHOLDER, (_, name: string) => {
      const filling = variables[`TIDEGATE_${name.toUpperCase()}`];
      if (filling !== undefined) return filling;
      throw new TidegateError(
        `"${oneLine(part)}" uses {{${name}}}, but this step has no ${name}; remove the placeholder`,
      );
    });
  }) as Value;
}
