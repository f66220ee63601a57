import { expect, test } from '@jest/globals';
import { readPlanText } from '../../src/plan/file.js';
import { rewriteSteps } from '../../src/plan/rewrite.js';

const PLAN = `# Ticket CHG-1
apiVersion: tidegate/v1
kind: UpgradePlan
metadata: {name: p}
spec:
  steps:
    - name: first
      release: &shared
        name: a
        repository: https://charts.example
        chart: app
        version: 1.10 # The last before the new API.
        valuesFiles: [./values.yaml]
        values: {on: yes, quoted: 'yes', mode: 0755, id: 1234567890123456789, empty: ~, text: !!str 5}
    - name: second
      release: {<<: *shared, name: b}
    - name: minors
      for: [1.20, 1.21]
      steps:
        - name: third
          release: {<<: *shared, name: c, version: '{{item}}.*'}
`;
const TARGETS = ['1.10.1', '1.10.2', '1.20.3', '1.21.4'];
const EDITS = TARGETS.map((version) => ({ kind: 'release', keys: { version, pinned: [{ version }] } }));
const stepsOf = (text) => readPlanText({ name: 'plan.yaml', text }, '/plans').plan.steps;

test.each([
  ['as it is', PLAN],
  ['with CRLF and a document marker', `---\n${PLAN}`.replaceAll('\n', '\r\n')],
])('each step of a plan (%s) gets its own edit, and keeps all else', (_, text) => {
  const rewritten = rewriteSteps(text, EDITS);
  const expected = stepsOf(text).map((step, index) => {
    const [{ release }, { version, pinned }] = [step, EDITS[index].keys];
    const route = { ...release.route, pinned };
    return { ...step, targetDigest: expect.any(String), release: { ...release, version, route } };
  });
  expect(stepsOf(rewritten)).toEqual(expected);
  for (const kept of ['# Ticket CHG-1', '# The last before the new API.', './values.yaml'])
    expect(rewritten).toContain(kept);
});
