import { beforeAll } from '@jest/globals';
import { useStack } from '../support/tidegate.js';
import { startHelm3Worker } from './fixture.js';

export const stack = useStack({ worker: false });
beforeAll(() => Promise.all([stack.sandbox.addNodes({ count: 2 }), stack.startWorker(), startHelm3Worker(stack)]));
