import { describe } from '@jest/globals';
import { controlScenarios } from './controls.js';
import { continuityScenarios } from './continuity.js';
import { detailScenarios } from './details.js';
import { editScenarios } from './edits.js';
import { followingScenarios } from './following.js';
import { recoveryScenarios } from './recovery.js';
import { reportScenarios } from './report.js';
import { useBench } from './support/bench.js';
import { timeScenarios } from './time.js';

// One server, bundle and worker for them all. Histories are "long" early, so most scenarios also cross a continue-as-new.
const bench = useBench({ settings: ['limit.historyCount.suggestContinueAsNew=120'] });

describe('over weeks, on the fake clock', () => timeScenarios(bench));
describe('controls', () => controlScenarios(bench));
describe('failures and edits', () => {
  recoveryScenarios(bench);
  editScenarios(bench);
});
describe("the web UI's details", () => detailScenarios(bench));
describe('reports', () => reportScenarios(bench));
describe('following', () => followingScenarios(bench));
describe('continuity', () => continuityScenarios(bench));
