import { beforeAll, jest } from '@jest/globals';
import { useStack } from '../support/tidegate.js';
import { startCountedWorkers } from './fixture.js';

// The scenarios share two workers, so each takes about as long as all of them.
jest.setTimeout(300_000);
export const stack = useStack({ worker: false });
beforeAll(() =>
  Promise.all([stack.sandbox.addNodes({ count: 2, labels: { pool: 'apps' } }), startCountedWorkers(stack)]),
);
