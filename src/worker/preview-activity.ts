import type { WorkerSettings } from '../activities/dependencies.js';
import { readPlan } from '../plan/read.js';
import type { Preview } from '../preview/report.js';
import { TidegateError } from '../protocol/errors.js';
import type { PreviewRequest } from '../protocol/remote-preview.js';
import { bytesOf } from '../protocol/text.js';

/** Temporal refuses a payload of 2 MB. */
const MAX_BYTES = 1.5 * 2 ** 20;

/** The `previewPlan` activity. It is bound by the worker's policy. */
export function previewActivity(worker: WorkerSettings): (request: PreviewRequest) => Promise<Preview> {
  return async ({ document, settings: { diff, from, hopMs, nodeMs } }) => {
    const { previewPlan } = await import('../preview/index.js');
    const preview = await previewPlan(readPlan(document), { ...worker, diff, from, hopMs, nodeMs });
    if (bytesOf(preview) <= MAX_BYTES) return preview;
    throw new TidegateError('its preview is too large to pass through Temporal; leave out --diff and --file');
  };
}
