import type { Values } from '../../plan/model.js';

/** The function `lookup`, the revision's number, and `.Release` as a whole, which holds that number. */
const READS_LIVE_STATE = /\blookup\b|\.Revision\b|\.Release\b(?!\.)/;

export interface RenderedChart {
  /** Whether it is rendered against the cluster. */
  readsCluster: boolean;
  mentions(pattern: RegExp): boolean;
}

/**
 * Whether a rendering can depend on the cluster's objects or the release's revision. Any mention counts, also in the
 * values, since `tpl` makes a template of any text.
 */
export function readsLiveState(chart: RenderedChart, values: Values): boolean {
  return chart.readsCluster && (chart.mentions(READS_LIVE_STATE) || mentionedIn(values));
}

function mentionedIn(value: unknown): boolean {
  if (typeof value === 'string') return READS_LIVE_STATE.test(value);
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(mentionedIn);
}
