import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { readPlan } from '../../src/plan/read.js';
import { errorsOf, NODES, planWith, RELEASE } from './plans.js';

test('any value in any place is either read or refused as bad input', () => {
  const whole = planWith({
    windows: [
      { from: '1:00', to: '2:00', days: ['sat'] },
      { cron: '0 3 * * *', duration: '1h' },
    ],
    freezes: [{ from: '2027-01-04', to: '2027-01-05' }],
    health: { ignore: ['node/a'], checks: [{ http: { url: 'http://a', expr: 'true' } }] },
    steps: [
      { name: 'a', nodes: { ...NODES, drain: { force: true }, doneLabels: { a: 'b' } }, before: { command: ['x'] } },
      { name: 'b', for: ['1'], steps: [{ name: 'c', release: { ...RELEASE, path: ['1.*'] } }] },
    ],
  });
  const placesIn = (value) =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...placesIn(value[key]).map((rest) => [key, ...rest])])
      : [];
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(null, '', [], {}, [null], { toString: 1 }));
  const damage = fc.property(fc.constantFrom(...placesIn(whole)), odd, (path, value) => {
    const document = JSON.parse(JSON.stringify(whole));
    path.slice(0, -1).reduce((parent, key) => parent[key], document)[path.at(-1)] = value;
    for (const line of errorsOf(() => readPlan(document))) expect(line).not.toMatch(/Invalid input|undefined/);
  });
  fc.assert(damage, { seed: 2, numRuns: 600 });
});
