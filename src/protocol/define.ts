import type { QueryDefinition, SignalDefinition } from '@temporalio/common';

// The same as @temporalio/workflow's functions of these names. That package is slow to load, and clients do not need it.

export function defineSignal<Args extends unknown[] = []>(name: string): SignalDefinition<Args> {
  return { type: 'signal', name } as SignalDefinition<Args>;
}

export function defineQuery<Result, Args extends unknown[] = []>(name: string): QueryDefinition<Result, Args> {
  return { type: 'query', name } as QueryDefinition<Result, Args>;
}
