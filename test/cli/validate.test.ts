import { expect, test } from '@jest/globals';
import { resolve } from 'node:path';
import { planWith } from '../plan/plans.js';
import { runCli } from '../support/tidegate.js';

const HARBOR = 'examples/harbor.yaml';

test.concurrent('the start form has absolute paths, and adds nothing to the JSON unless it is asked for', async () => {
  const { stdout } = await runCli(['validate', '--start-form', HARBOR], { TIDEGATE_TASK_QUEUE: 'eu' });
  const [, ...lines] = stdout.split('\n');
  const input = JSON.parse(lines.pop());
  expect(lines).toEqual(['Workflow ID    plan/harbor', 'Task Queue     eu', 'Workflow Type  upgradePlan', 'Input']);
  expect(input.spec.steps[0].before.command[0]).toBe(resolve('examples/harbor-dump.sh'));

  const plain = await runCli(['validate', HARBOR, '-o', 'json']);
  expect(JSON.parse(plain.stdout)).toEqual({ valid: true, name: 'harbor', steps: ['harbor'] });
});

test.concurrent("the plan's task queue goes before the variable, and a flag that differs is refused", async () => {
  const input = JSON.stringify(planWith({ taskQueue: 'us' }));
  const validate = (...flags) =>
    runCli(['validate', '-', '--start-form', '-o', 'json', ...flags], { TIDEGATE_TASK_QUEUE: 'eu' }, { input });
  expect(JSON.parse((await validate()).stdout).startForm.taskQueue).toBe('us');
  const { exitCode, stderr } = await validate('--task-queue', 'eu');
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('names the task queue us in spec.taskQueue, not eu')]);
});

test.concurrent(
  'a policy and a catalog are checked by their own rules, also as a Windows editor saves them',
  async () => {
    const policy = (spec) =>
      `\uFEFF# For prod\r\napiVersion: tidegate/v1\r\nkind: workerpolicy\r\nspec:\r\n  ${spec}\r\n`;
    const files = ['-', 'catalog/keda.yaml', HARBOR];
    const good = await runCli(['validate', ...files, '-o', 'json'], {}, { input: policy('steps: [release]') });
    expect(JSON.parse(good.stdout).files).toMatchObject([
      { valid: true, kind: 'WorkerPolicy' },
      { valid: true, kind: 'Catalog' },
      { valid: true, name: 'harbor' },
    ]);
    const bad = await runCli(['validate', '-'], {}, { input: policy('stepz: [release]') });
    expect([bad.exitCode, bad.stderr]).toEqual([2, expect.stringMatching(/^stdin:5:3: .*stepz/)]);
  },
);
