import { expect, test } from '@jest/globals';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readPlanText } from '../../src/plan/file.js';
import { importPlans } from '../../src/plan/import/import.js';
import { readInputs } from '../../src/plan/import/inputs.js';

const folder = join(process.env.TIDEGATE_SAMPLES, 'suc');

async function importAndRead(path) {
  const inputs = await readInputs([path]);
  const { plan } = readPlanText({ name: 'imported', text: importPlans(inputs).yaml }, '/');
  return { steps: plan.steps, plans: inputs.flatMap(({ text }) => text.match(/^kind: Plan\b/gm) ?? []).length };
}

test.each([...readdirSync(folder), '.'])('%s imports to a valid plan with a step for each Plan', async (name) => {
  const { steps, plans } = await importAndRead(join(folder, name));
  expect(steps).toHaveLength(plans);
});

test("together, each version's control plane comes before its workers, and nothing waits for a Plan", async () => {
  const { steps } = await importAndRead(folder);
  const kubernetes = steps.filter(({ nodes }) => nodes.verify === 'kubelet-version');
  for (const { nodes } of kubernetes) {
    expect(kubernetes.find((first) => first.nodes.version === nodes.version).name).toMatch(/server|control-plane/);
    expect(nodes.upgrade.job.prepare).toBeUndefined();
  }
  expect(kubernetes).not.toEqual([]);
});
