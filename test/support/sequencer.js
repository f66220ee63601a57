import { readFileSync } from 'node:fs';
import Sequencer from '@jest/test-sequencer';

const importsScenarios = ({ path }) => readFileSync(path, 'utf8').includes('.scenarios.js');

/** Starts the files that import scenarios first. They are the longest, but with no timings Jest goes by file size. */
export default class ScenariosFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => importsScenarios(b) - importsScenarios(a));
  }
}
