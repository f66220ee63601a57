import { expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createClient } from '../../src/temporal/client.js';
import { envWith, newKey, secretOf } from '../encryption/keys.js';
import { planOf } from '../plan/plans.js';
import { browserTest, screenshot, withPage } from '../support/browser.js';
import { eventually } from '../support/eventually.js';
import { isolate } from '../support/sandbox.js';
import { storedText } from '../support/temporal.js';
import { useStack } from '../support/tidegate.js';

// As on a Temporal where nobody has registered the search attribute.
const stack = useStack({ temporal: { ui: true }, worker: false });

async function typeJson(page, scope, value) {
  const editor = scope.locator('.cm-content[contenteditable=true]').first();
  await editor.click();
  await page.keyboard.insertText(JSON.stringify(value));
  // The editor reformats when it is left, which moves the button under a click.
  await editor.blur();
}

async function sendSignal(page, name, payload = undefined) {
  // The form keeps its last input.
  await page.reload();
  await page.getByRole('button', { name: 'More Actions' }).click();
  await page.getByRole('menuitem', { name: 'Send a Signal' }).click();
  const form = page.locator('dialog[open]');
  await form.getByRole('button', { name: 'Select a signal' }).click();
  const option = page.getByRole('option').filter({ hasText: new RegExp(`^\\s*${name}`) });
  expect(await option.innerText()).toContain('Example');
  await option.click();
  if (payload !== undefined) await typeJson(page, form, payload);
  await form.getByRole('button', { name: 'Submit' }).click();
  await form.waitFor({ state: 'hidden' });
}

browserTest(test)(
  'a plan is started, suspended, read and resumed in the web UI alone',
  async () => {
    const { sandbox, tidegate, temporal } = stack;
    await tidegate.temporal.connection.operatorService.removeSearchAttributes({
      namespace: 'default',
      searchAttributes: ['TidegatePhase'],
    });
    await stack.startWorker();
    const { nodes, selector } = await isolate(sandbox, 'worker', { count: 2 });
    const rollout = { selector, version: sandbox.versions.server, job: { image: 'sandbox/upgrade' } };
    const opens = new Date(Date.now() + 7_200_000).toISOString().slice(11, 16);
    const windows = [{ from: opens, to: new Date(Date.now() + 10_800_000).toISOString().slice(11, 16) }];
    const plan = planOf('winter', {
      steps: [
        { name: 'canary', approval: 'once', nodes: rollout },
        { name: 'others', windows, nodes: { ...rollout, version: undefined, verify: 'ready' } },
      ],
    });

    await withPage(
      async (page) => {
        const workflows = `${temporal.uiUrl}/namespaces/default/workflows`;
        await page.goto(`${workflows}/start-workflow`);
        await page.locator('#workflowId').fill('plan/winter');
        await page.locator('#taskQueue').fill('tidegate');
        await page.locator('#workflowType').fill('upgradePlan');
        await typeJson(page, page, plan);
        await page.getByRole('button', { name: 'Start Workflow' }).last().click();
        await eventually(async () => (await tidegate.taskQueueOf('winter')) === 'tidegate');
        await stack.untilReason('winter', 'approval');

        const { runId } = await tidegate.temporal.workflow.getHandle('plan/winter').describe();
        const run = `${workflows}/plan%2Fwinter/${runId}`;
        await page.goto(`${run}/user-metadata`);
        await sendSignal(page, 'suspend', 'INC-42: database failover, see [this](https://example.com) <b>now</b>');
        await stack.untilPhase('winter', 'Suspended');
        await page.goto(`${run}/user-metadata`);
        const details = page.frameLocator('iframe').last();
        await details.getByText('[this](https://example.com) <b>now</b>').waitFor();
        await details.getByRole('heading', { name: 'Suspended' }).waitFor();
        expect(await details.locator('a').count()).toBe(0);

        await tidegate.control('winter', 'approve');
        expect(sandbox.nodeEvents('upgrade')).toEqual([]);
        await sendSignal(page, 'resume');
        await stack.untilReason('winter', 'window');
        expect(sandbox.nodeEvents('upgrade').map(({ node }) => node)).toEqual(nodes);

        await tidegate.control('winter', 'suspend', {
          message: 'INC-42: database failover',
          by: 'ops-oncall',
          for: '6h',
        });
        await stack.untilPhase('winter', 'Suspended');
        await page.goto(`${run}/user-metadata`);
        await details.getByText('ops-oncall').waitFor();
        await details.getByText('others').scrollIntoViewIfNeeded();
        await screenshot(page, 'web-ui');
        await page.goto(`${run}/timeline`);
        await page
          .getByText(new RegExp(`Window opens \\w+ ${opens} UTC`))
          .first()
          .waitFor();
        await screenshot(page, 'web-ui-timeline');

        await page.getByRole('button', { name: 'Request Cancellation' }).click();
        await page.locator('dialog[open]').getByRole('button', { name: 'Confirm' }).click();
        await stack.untilPhase('winter', 'Aborted');
      },
      { width: 1280, height: 900 },
    );
  },
  240_000,
);

async function setCodecServer(page, endpoint: string) {
  await page
    .getByTestId(/^data-encoder-status/)
    .first()
    .click();
  const form = page.locator('dialog[open]');
  await form.getByText(/Use my browser setting/).click();
  await form.locator('#data-encoder-endpoint-input').fill(endpoint);
  await form.getByRole('button', { name: 'Apply' }).click();
  await form.waitFor({ state: 'hidden' });
  await page.reload();
}

browserTest(test)(
  'an encrypted plan on the embedded Temporal is read through the codec server, and suspended with or without it',
  async () => {
    const key = newKey('k1');
    const env = { ...envWith(key), TEMPORAL_ADDRESS: '', TEMPORAL_NAMESPACE: '' };
    const status = async () => JSON.parse((await stack.cli(['status', 'sealed', '-o', 'json'], env)).stdout);
    const done = join(stack.home, 'planted-path');
    const file = await stack.planFile('sealed', {
      steps: [{ name: 'touch', approval: 'once', run: { command: ['touch', done] } }],
    });
    const server = stack.cli(['codec-server', '--listen', '127.0.0.1:0'], env);
    let log = '';
    server.stdout.on('data', (text) => (log += text));
    const running = stack.cli(['run', file], env);
    try {
      const [, ui, url, tokenFile] = await eventually(() =>
        /web UI at (\S+), .* to (\S+)\/TOKEN; TOKEN is in (.*)/.exec(log),
      );
      const token = (await readFile(tokenFile, 'utf8')).trim();
      await eventually(async () => (await status()).waitingFor[0].kind === 'approval');
      const {
        temporal: { address },
      } = await status();
      const keyless = createClient({ namespace: 'default', connection: { address } });

      await withPage(async (page) => {
        page.setDefaultTimeout(100_000);
        const input = page.locator('.cm-content:visible').first();
        await page.goto(`${ui}/namespaces/default/workflows/plan%2Fsealed`);
        await input.getByText('encryption-key-id').waitFor();
        const run = page.url().replace(/\/[^/]*$/, '');
        await screenshot(page, 'encrypted');
        // The list of signals is encrypted too, so the name is typed.
        await page.getByRole('button', { name: 'More Actions' }).click();
        await page.getByRole('menuitem', { name: 'Send a Signal' }).click();
        const form = page.locator('dialog[open]');
        await form.locator('#signal-name').fill('suspend');
        await typeJson(page, form, 'typed in the clear');
        await form.getByRole('button', { name: 'Submit' }).click();
        await eventually(async () => (await status()).suspensions[0].message === 'typed in the clear');

        await setCodecServer(page, `${url}/${'wrong'.repeat(8)}`);
        await eventually(() => log.includes('(401)'));
        expect(await page.locator('body').innerText()).not.toContain('planted');

        await setCodecServer(page, `${url}/${token}`);
        await input.getByText('"UpgradePlan"').waitFor();
        await screenshot(page, 'decrypted-input');
        await sendSignal(page, 'suspend', 'planted-incident');
        await eventually(async () => (await status()).suspensions[1].message === 'planted-incident');
        await page.goto(`${run}/user-metadata`);
        await page.frameLocator('iframe').first().getByText('Upgrade plan sealed').waitFor();
        await page.frameLocator('iframe').last().getByText('planted-incident').waitFor();
        await screenshot(page, 'decrypted-metadata');

        await sendSignal(page, 'approve');
        expect(existsSync(done)).toBe(false);
        const stored = await storedText(keyless, '').finally(() => keyless.connection.close());
        expect(stored).toContain('typed in the clear');
        expect(stored).not.toContain('planted');
        await sendSignal(page, 'resume', { everyone: true });
      });
      expect(await running).toMatchObject({ exitCode: 0 });
      expect(existsSync(done)).toBe(true);
      for (const secret of [token, secretOf(key), 'planted']) expect(log).not.toContain(secret);
    } finally {
      for (const child of [running, server]) child.kill();
      await Promise.all([running, server]);
    }
    expect(await server).toMatchObject({ exitCode: 0 });
  },
  400_000,
);
