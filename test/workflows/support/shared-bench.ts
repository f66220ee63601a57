import { useBench } from './bench.js';

// Histories are "long" early, so most scenarios also cross a continue-as-new.
export const bench = useBench({ settings: ['limit.historyCount.suggestContinueAsNew=120'] });
