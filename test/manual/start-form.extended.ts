import { expect, test } from '@jest/globals';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { fleetOf, planOf } from '../plan/plans.js';
import { browserTest, withPage } from '../support/browser.js';
import { eventually } from '../support/eventually.js';
import { useStack } from '../support/tidegate.js';

const stack = useStack({ temporal: { ui: true }, sandbox: { nodes: 1 } });

/** A release at 1.0.0, and the spec that upgrades it with a values file named relative to the plan. */
async function specFor(name: string) {
  const { sandbox, home } = stack;
  sandbox.charts.publish(name, ['1.0.0', '1.1.0']);
  await sandbox.install({ name, version: '1.0.0' });
  await mkdir(join(home, name));
  await writeFile(join(home, name, 'values.yaml'), 'greeting: from the file');
  const release = { name, chart: name, repository: sandbox.charts.url, version: '1.1', valuesFiles: ['values.yaml'] };
  return { health: { stableFor: '0s' }, steps: [{ name, release: { ...release, namespace: 'default' } }] };
}

async function startInBrowser(page, { workflowId, taskQueue, workflowType, input }) {
  await page.goto(`${stack.temporal.uiUrl}/namespaces/default/workflows/start-workflow`);
  await page.locator('#workflowId').fill(workflowId);
  await page.locator('#taskQueue').fill(taskQueue);
  await page.locator('#workflowType').fill(workflowType);
  const editor = page.locator('.cm-content[contenteditable=true]').first();
  await editor.click();
  await page.keyboard.insertText(JSON.stringify(input));
  // The editor reformats when it is left, which moves the button under a click.
  await editor.blur();
  await page.getByRole('button', { name: 'Start Workflow' }).last().click();
  await eventually(() => stack.tidegate.temporal.workflow.getHandle(workflowId).describe());
}

browserTest(test)('what validate --start-form prints starts a plan and a fleet in the web UI', async () => {
  const waves = [{ name: 'all', clusters: [{ name: 'only', context: 'sandbox' }] }];
  const documents = [planOf('one', await specFor('one')), fleetOf('many', { plan: await specFor('many'), waves })];
  const paths = documents.map(({ metadata }) => join(metadata.name, 'plan.yaml'));
  for (const [index, path] of paths.entries()) await writeFile(join(stack.home, path), stringify(documents[index]));

  const { stdout } = await stack.cli(['validate', '--start-form', '-o', 'json', ...paths], {}, { cwd: stack.home });
  await withPage(async (page) => {
    for (const { startForm } of JSON.parse(stdout).files) await startInBrowser(page, startForm);
  });

  for (const name of ['one', 'many']) {
    await stack.untilPhase(name, 'Succeeded');
    const { data } = JSON.parse(await stack.sandbox.kubectl(['get', 'configmap', name, '-o', 'json']));
    expect([data.version, JSON.parse(data.values).greeting]).toEqual(['1.1.0', 'from the file']);
  }
});
