import type { FluxCondition, FluxObject } from '../../adapters/flux/objects.js';

export function conditionOf({ status }: FluxObject, type: string): FluxCondition | undefined {
  return status.conditions?.find((it) => it.type === type);
}

/** The condition, if its status is True. */
export function holding(object: FluxObject, type: string): FluxCondition | undefined {
  const condition = conditionOf(object, type);
  return condition?.status === 'True' ? condition : undefined;
}

/** Those of these conditions whose status is False. */
export function failing(object: FluxObject, ...types: string[]): FluxCondition[] {
  return types.flatMap((type) => conditionOf(object, type) ?? []).filter(({ status }) => status === 'False');
}

export function wordsOf({ message, reason, type }: FluxCondition): string {
  return (message || reason || type).replace(/\s+/g, ' ').trim();
}
