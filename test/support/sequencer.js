import { readFileSync } from 'node:fs';
import Sequencer from '@jest/test-sequencer';

/** Small files that take long all the same. */
const LONG = /\/((replay|cli)\.test|(cluster|route|tutorial|two-clusters)\.slow|(idle|eks|scale)\.extended)\.ts$/;

const rankOf = ({ path }) => (readFileSync(path, 'utf8').includes('.scenarios.js') ? 2 : Number(LONG.test(path)));

/** Starts the longest files first, led by those that import scenarios. With no timings, Jest goes by file size. */
export default class LongestFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => rankOf(b) - rankOf(a));
  }
}
