import type { Api } from '../api.js';
import { type Check, latestOf } from '../reviews.js';
import * as answers from './answers.js';

const STATES = new Map<string, Check['state']>([
  ['success', 'passed'],
  ['skipped', 'passed'],
  ['failed', 'failed'],
  ['canceled', 'failed'],
]);

export interface Reports {
  statuses: answers.Status[];
  /** The request's pipeline, if it is of the head. */
  pipeline?: answers.Pipeline;
  /** Whether the project requires a pipeline, or an earlier head had one. */
  expectsPipeline: boolean;
}

export async function reportsOn(
  api: Api,
  project: string,
  head: string,
  pipeline: answers.Pipeline | undefined,
): Promise<Omit<Reports, 'expectsPipeline'>> {
  const statuses = await api.list(`${project}/repository/commits/${head}/statuses`, answers.statuses);
  if (!pipeline || pipeline.sha === head) return { statuses, pipeline };
  // A pipeline of merged results runs on a merge of the head into its base.
  if (!/^refs\/merge-requests\/\d+\/(merge|train)$/.test(pipeline.ref)) return { statuses };
  const merge = await api.getOptional(`${project}/repository/commits/${pipeline.sha}`, answers.commit, [404]);
  return merge?.parent_ids.includes(head) ? { statuses, pipeline } : { statuses };
}

/** The head's jobs and outside statuses, and its pipeline as a whole, which alone knows of downstream pipelines. */
export function checksOf({ statuses, pipeline, expectsPipeline }: Reports): Check[] {
  const checks = latestOf(statuses, ({ name }) => name).map(({ name, status, allow_failure, pipeline_id }): Check => {
    // A pipeline can succeed with jobs that never start.
    const isExcused = allow_failure || (pipeline?.status === 'success' && pipeline_id === pipeline.id);
    return { name, state: isExcused ? 'passed' : (STATES.get(status) ?? 'pending') };
  });
  if (!pipeline && !expectsPipeline) return checks;
  return [...checks, { name: 'pipeline', state: STATES.get(pipeline?.status ?? '') ?? 'pending' }];
}
