import { beforeAll, describe, jest } from '@jest/globals';
import { useStack } from '../support/tidegate.js';
import { driftScenarios } from './drift.js';
import { startCountedWorkers } from './fixture.js';
import { nodeScenarios } from './nodes.js';
import { releaseScenarios } from './releases.js';
import { scaleScenarios } from './scale.js';

// The scenarios share two workers, so each takes about as long as all of them.
jest.setTimeout(300_000);
const stack = useStack({ worker: false });
beforeAll(() =>
  Promise.all([stack.sandbox.addNodes({ count: 2, labels: { pool: 'apps' } }), startCountedWorkers(stack)]),
);

describe('a followed plan', () => {
  driftScenarios(stack);
  releaseScenarios(stack);
  nodeScenarios(stack);
});
// Alone, since it counts every dry run that the API server sees.
describe('at scale', () => scaleScenarios(stack));
