import type { Mapping } from '../json.js';
import { readPlan } from '../read.js';
import { API_VERSION, KIND } from '../schema/document.js';
import { formatPath, InvalidDocument } from '../validation.js';

/** What is wrong with one imported step, so that it can be left out without spoiling the others. */
export function mistakesIn(step: Mapping): string | undefined {
  const spec = { steps: [{ name: 'step', ...step }] };
  try {
    readPlan(JSON.parse(JSON.stringify({ apiVersion: API_VERSION, kind: KIND, metadata: { name: 'plan' }, spec })));
    return undefined;
  } catch (error) {
    if (!(error instanceof InvalidDocument)) throw error;
    return error.mistakes.map(({ path, message }) => `${formatPath(path.slice(3))}: ${message}`).join(' ');
  }
}
