import { expect, test } from '@jest/globals';
import { accountWith, rightsLacking } from '../deploy/chart.js';
import { DEFAULT_TEMPLATES } from '../support/sandbox.js';
import { Managed, stack } from './fixture.js';
import { PLAIN_GIT } from './repository.js';

test.concurrent("doctor names the chart's values that a hop through Flux needs, and they suffice", async () => {
  const it = await new Managed(stack, 'rights', 'rights')
    .publish(['1.0.0', '1.1.0'], { templates: DEFAULT_TEMPLATES })
    .deploy();
  const file = await stack.planFile('rights', { steps: [it.step(it.via({ credentials: { secret: 'default/git' } }))] });
  const plain = await accountWith(stack, 'no-rights', {});
  expect(await rightsLacking(stack, file, plain)).toEqual([
    expect.stringMatching(/^failed .*list helmreleases.*rbac\.gitops\.flux: true/),
    expect.stringMatching(/^failed .*Helm's records in rights.*rbac\.gitops\.namespaces: \[rights\]/),
    expect.stringMatching(/^warning .*readiness of a release in rights/),
    expect.stringMatching(/^failed .*rbac\.gitops\.secrets: \[default\/git\]/),
  ]);
  expect((await stack.cli(['doctor', file], plain)).stdout).toMatch(
    /^skipped +rbac +not checked: the objects that charts create; .*pushes and pull requests$/m,
  );

  const granted = await accountWith(stack, 'all-rights', {
    flux: true,
    namespaces: ['rights'],
    secrets: ['default/git'],
  });
  expect(await rightsLacking(stack, file, granted)).toEqual([]);
  await stack.startWorker({ taskQueue: 'rights', env: { ...PLAIN_GIT, ...granted } });
  const { notes } = await it.walk(it.via());
  expect([await it.history(), notes]).toEqual([['1.0.0 superseded', '1.1.0 deployed'], []]);
});
