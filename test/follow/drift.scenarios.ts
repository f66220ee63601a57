import { expect, test } from '@jest/globals';
import { CONFIG_ONLY, hookLog } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { DEFAULT_TEMPLATES } from '../support/sandbox.js';
import { Followed, messageOf, OFTEN } from './fixture.js';
import { stack } from './stack.js';

const SECRET = `apiVersion: v1
kind: Secret
metadata:
  name: generated
  annotations:
stringData:
  password: {{ randAlphaNum 20 | quote }}
`;
const AS_HELM_READS_IT = `      automountServiceAccountToken: no
      volumes: [{ name: login, secret: { secretName: generated, defaultMode: 0440 } }]
`;
const CHART = {
  values: { nodeSelector: { pool: 'apps' } },
  templates: {
    ...CONFIG_ONLY.templates,
    'deployment.yaml': DEFAULT_TEMPLATES['deployment.yaml'] + AS_HELM_READS_IT,
    'secret.yaml': SECRET,
  },
};

const editor = (app) => (kind, name, patch) => stack.sandbox.patch(kind, `${app.name}/${name}`, patch);

async function correction(app) {
  const { name } = app;
  const get = (kind, object = name) => stack.sandbox.get(kind, `${name}/${object}`);
  const edit = editor(app);
  const { hook, lines } = await hookLog(stack, name);
  const driftIgnore = [{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }];
  const gated = { approval: 'each', before: hook('before'), after: hook('after') };
  await app.publish('1.0.0', CHART).follow(OFTEN, [app.step({ install: true, drift: 'correct', driftIgnore }, gated)]);
  const approve = async (unit) => {
    await stack.until(name, ({ waitingFor }) => waitingFor.some((it) => it.kind === 'approval' && it.unit === unit));
    await app.control('approve');
  };
  await approve(`hop/${name}@1.0.0`);
  await app.until({ Ready: 'True', Drifted: 'False' });
  const { data } = await get('Secret', 'generated');

  await edit('Secret', 'generated', { stringData: { password: 'typed-by-hand' } });
  await edit('Deployment', name, {
    spec: { replicas: 2, template: { spec: { automountServiceAccountToken: true } } },
  });
  await stack.sandbox.delete('ConfigMap', `${name}/${name}`);
  const drifted = await eventually(async () => {
    const message = messageOf(await app.until({ Drifted: 'True' }), 'Drifted');
    return message.split('; ').length === 3 && message;
  });
  expect(drifted.split('; ')).toEqual([
    `Secret ${name}/generated differs at /data/password (values masked)`,
    `ConfigMap ${name}/${name} is missing`,
    `Deployment ${name}/${name} differs at /spec/template/spec/automountServiceAccountToken`,
  ]);
  expect(await get('ConfigMap')).toBeUndefined();

  await approve(`drift/${name}@1.0.0`);
  await app.untilDone(2);
  await app.until({ Drifted: 'False' });
  expect((await get('Secret', 'generated')).data).toEqual(data);
  expect((await app.configMap()).version).toBe('1.0.0');
  expect((await get('Deployment')).spec).toMatchObject({
    replicas: 2,
    template: { spec: { automountServiceAccountToken: false, volumes: [{ secret: { defaultMode: 0o440 } }] } },
  });
  expect(await app.history()).toEqual(['1.0.0 deployed']);
  expect(await lines()).toEqual(['before 1.0.0', 'after 1.0.0', 'before 1.0.0', 'after 1.0.0']);

  // Helm still owns what was corrected.
  app.publish('1.1.0', { ...CHART, values: { ...CHART.values, replicas: 2 } });
  await approve(`hop/${name}@1.1.0`);
  await app.untilDone(3);
  expect((await app.configMap()).version).toBe('1.1.0');
}

test.concurrent.each([
  ['Helm 4', 'tidegate'],
  ['Helm 3', 'helm3'],
])('under %s, a gated correction restores edits and deletions, and keeps a generated password', (_, queue) =>
  Followed.scenario(stack, `correct-${queue}`, correction, queue),
);

test.concurrent("a hand edit is drift and clears by itself; others' fields and autoscaled replicas are not", () =>
  Followed.scenario(stack, 'warn', async (app) => {
    const edit = editor(app);
    await app.publish('1.0.0', CHART).install();
    await app.follow(OFTEN, [app.step()]);
    await app.until({ Drifted: 'False' });
    await edit('Deployment', 'warn', { metadata: { labels: { team: 'a' } }, spec: { replicas: 2, paused: false } });
    await edit('ConfigMap', 'warn', { data: { added: 'by hand' } });
    expect(messageOf(await app.until({ Drifted: 'True' }), 'Drifted')).toBe(
      'Deployment warn/warn differs at /spec/replicas',
    );
    await app.passes();
    expect((await stack.sandbox.get('Deployment', 'warn/warn')).spec.replicas).toBe(2);
    expect(await app.audit('drift')).toHaveLength(1);

    const optOut = { annotations: { 'helm.toolkit.fluxcd.io/driftDetection': 'disabled' } };
    await edit('ConfigMap', 'warn', { metadata: optOut, data: { version: 'mine' } });
    const spec = { maxReplicas: 5, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'warn' } };
    await app.apply({
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: { name: 'warn' },
      spec,
    });
    await app.until({ Drifted: 'False' });
    await app.follow(OFTEN, [app.step({ drift: 'off' })]);
    expect((await app.until({ Drifted: 'Unknown Disabled' })).lastDriftCheck).toBeUndefined();
    expect(await app.helmCalls()).toEqual([]);
  }),
);

test.concurrent('something that keeps undoing a correction is not fought', () =>
  Followed.scenario(stack, 'fought', async (app) => {
    await app.publish('1.0.0', CONFIG_ONLY).install();
    const undo = ({ data }) =>
      data.version !== 'mine' && editor(app)('ConfigMap', 'fought', { data: { version: 'mine' } });
    const stop = await stack.sandbox.watch('ConfigMap', { namespace: 'fought', fields: 'metadata.name=fought' }, undo);
    await app.follow(OFTEN, [app.step({ drift: 'correct' })]);
    await stack.until('fought', ({ steps }) => /keeps undoing/.test(steps[0]?.remark));
    await app.passes();
    stop();
    expect(await app.audit('unit-started')).toHaveLength(3);
  }),
);
