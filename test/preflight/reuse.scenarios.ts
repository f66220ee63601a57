// The check before a hop reuses the pin's rendering, unless something that it depends on has changed.
import { expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CONFIG_ONLY, crdOf, having, latch, Subject } from '../releases/fixture.js';
import { stack } from '../releases/stack.js';
import { eventually } from '../support/eventually.js';

/** The API server refuses its name. A hop that was judged by an old rendering would leave a failed revision. */
const REFUSED = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "Not_Valid"}}';
const refusedIf = (condition: string) => `{{ if ${condition} }}${REFUSED}{{ end }}`;
/** With this, a chart is rendered against the cluster. */
const ASKS_FOR_AN_API = refusedIf('.Capabilities.APIVersions.Has "absent.example.com/v1"');

async function installed(name: string, lastChart) {
  const app = new Subject(stack, name).publish(['1.0.0', '1.1.0'], CONFIG_ONLY).publish('1.2.0', lastChart);
  await app.install();
  return app;
}

/** Makes a change after the first hop, and returns the message with which the second is then refused. */
async function refusalAfter(app: Subject, change: (step) => Promise<unknown>, release = {}) {
  const [file, held] = [join(stack.home, `${app.name}.reached`), latch(stack, app.name)];
  const step = { after: [{ command: ['touch', file] }, held.hook] };
  await app.start(release, step);
  await eventually(() => existsSync(file));
  await change(step);
  await held.open();
  const message = await app.halted();
  expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
  return message;
}

test.concurrent('values from a Secret that has changed since the pin are rendered', async () => {
  const app = await installed('resecret', having('templates', refusedIf('eq .Values.mode "breaking"')));
  const secret = (mode) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'mode' }, stringData: { mode } });
  await app.apply(secret('harmless'));
  const valuesFrom = [{ kind: 'Secret', name: 'mode', valuesKey: 'mode', targetPath: 'mode' }];
  expect(await refusalAfter(app, () => app.apply(secret('breaking')), { valuesFrom })).toContain('Not_Valid');
});

test.concurrent('so are the values of an edit', async () => {
  const app = await installed('reedited', having('templates', refusedIf('.Values.breaks')));
  expect(await refusalAfter(app, (step) => app.start({ values: { breaks: true } }, step))).toContain('Not_Valid');
});

test.concurrent('a chart that asks for an API sees a CRD that has come since the pin', async () => {
  const group = 'arrived.example.com';
  const app = await installed('recrd', having('templates', refusedIf(`.Capabilities.APIVersions.Has "${group}/v1"`)));
  async function install() {
    await stack.sandbox.apply(crdOf(group));
    await eventually(async () => (await stack.sandbox.kubectl(['api-versions'])).includes(group));
  }
  expect(await refusalAfter(app, install)).toContain('Not_Valid');
});

test.concurrent(
  'a `lookup` sees the cluster as it is before its hop, also from a file that `tpl` renders',
  async () => {
    const chart = having('templates', ASKS_FOR_AN_API, '{{ tpl (.Files.Get "extra.txt") . }}');
    chart.files['extra.txt'] = refusedIf('lookup "v1" "ConfigMap" .Release.Namespace "flag"');
    const app = await installed('relookup', chart);
    const flag = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'flag' } };
    expect(await refusalAfter(app, () => app.apply(flag))).toContain('Not_Valid');
  },
);

test.concurrent('a chart that reads its revision is rendered with the one that it will get', async () => {
  const app = await installed('rerevision', having('templates', refusedIf('eq .Release.Revision 3')));
  expect(await refusalAfter(app, async () => undefined)).toContain('Not_Valid');
});

test.concurrent('a post-renderer is run again before each hop', async () => {
  const app = await installed('repost', CONFIG_ONLY);
  const extra = join(stack.home, 'repost.yaml');
  await writeFile(extra, '');
  const postRenderer = ['cat', '-', extra];
  expect(await refusalAfter(app, () => writeFile(extra, `\n---\n${REFUSED}`), { postRenderer })).toContain('Not_Valid');
});

test.concurrent('a rendering that is reused is still tried on the objects as they are now', async () => {
  const app = await installed('relive', CONFIG_ONLY);
  const patch = ['--field-manager=operator', '--patch={"data": {"version": "theirs"}}'];
  const takeOver = () => stack.sandbox.kubectl(['patch', 'configmap/relive', '--namespace=relive', ...patch]);
  expect(await refusalAfter(app, takeOver)).toContain('conflict with "operator"');
});
