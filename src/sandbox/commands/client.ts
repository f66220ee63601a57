import { get, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../protocol/errors.js';
import type { TaskName, TaskResult } from '../kubelets/tasks.js';

export type ProviderAction = 'control-plane' | 'add-machine' | 'remove-machine' | 'roll-pool';

/** What another process asks of a sandbox: a task on a node, or something of the provider. */
export interface CommandRequest {
  action: TaskName | ProviderAction;
  node?: string;
  version?: string;
  prefix?: string;
  /** Each is `KEY=VALUE`. */
  labels?: string[];
  /** A duration, such as `2s`. */
  joinsAfter?: string;
  replace?: boolean;
  selector?: string;
  /** For `control-plane`: answer when it is ready, not when the upgrade has begun. */
  wait?: boolean;
}

/** A sandbox that does not answer gives the exit code 1. */
export async function sendCommand(url: string, request: CommandRequest): Promise<TaskResult> {
  const query = new URLSearchParams({ request: JSON.stringify(request) });
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      get(`${url}?${query.toString()}`, resolve).on('error', reject);
    });
    return (await json(response)) as TaskResult;
  } catch (error) {
    return { exitCode: 1, log: `The sandbox does not answer: ${messageOf(error)}. Check that it is still up.` };
  }
}
