import { expect, test } from '@jest/globals';
import { accountWith, rightsLacking } from '../deploy/chart.js';
import { CONFIG_ONLY } from '../releases/fixture.js';
import { env, FILE, Managed, stack } from './fixture.js';

test.concurrent("doctor names the chart's values that a hop through Argo CD needs, and they suffice", async () => {
  const it = new Managed(stack, 'rights', 'rights').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
  await it.deploy({ [FILE]: it.application({ source: it.chart(), syncPolicy: undefined }) });
  const file = await stack.planFile('rights', { steps: [it.step(it.via())] });
  expect(await rightsLacking(stack, file, await accountWith(stack, 'no-rights', {}))).toEqual([
    expect.stringMatching(/^failed .*patch applications\.argoproj\.io.*rbac\.gitops\.argocdNamespaces: \[argocd\]/),
    expect.stringMatching(/^warning .*rbac\.gitops\.namespaces: \[rights\]/),
  ]);

  const granted = await accountWith(stack, 'all-rights', { argocdNamespaces: ['argocd'], namespaces: ['rights'] });
  expect(await rightsLacking(stack, file, granted)).toEqual([]);
  await stack.startWorker({ taskQueue: 'rights', env: { ...env, ...granted } });
  const { notes } = await it.walk(it.via());
  expect([await it.syncs(), notes]).toEqual([['1.0.0 person', '1.1.0 tidegate'], []]);
});
