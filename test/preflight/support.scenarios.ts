// Plans that leave a supported range: `preview` and the run warn in the same words, and nothing stops.
import { expect, test } from '@jest/globals';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { stack } from '../releases/stack.js';

const source = 'https://example.com/ranges';

async function catalogFile(name: string, addons) {
  const path = join(stack.home, `${name}.catalog.yaml`);
  await writeFile(path, JSON.stringify({ apiVersion: 'tidegate/v1', kind: 'Catalog', spec: { addons } }));
  return path;
}

test.concurrent(
  'hops and a control plane that leave a range are warned of alike in `preview` and the run',
  async () => {
    const now = Number(stack.sandbox.versions.server.split('.')[1]);
    const [before, current, next] = [now - 1, now, now + 1].map((minor) => `1.${minor}`);
    const [walked, left] = ['ranged', 'ranged-left'].map((name) => new Subject(stack, name));
    walked.publish(['1.0.0', '1.1.0', '1.2.0', '1.3.0'], CONFIG_ONLY);
    left.publish('1.0.0', CONFIG_ONLY);
    const supports = [
      { version: '<1.3', kubernetes: `1.20 - ${before}`, source },
      { app: '1.3.*', kubernetes: current, claim: 'tested', source },
    ];
    const files = [
      await catalogFile('walked', [{ chart: walked.name, supports, onlyWith: left.name }]),
      await catalogFile('left', [{ chart: left.name, supports: [{ version: '*', kubernetes: `<=${current}` }] }]),
    ];
    const [worker] = await Promise.all([
      stack.startWorker({ taskQueue: 'ranges', env: { TIDEGATE_CATALOG: files.join(':') } }),
      walked.install(),
      left.install(),
    ]);
    // The approval keeps the step from the control plane, which other scenarios share.
    const plane = { name: 'plane', approval: 'once', controlPlane: { version: next, command: ['true'] } };
    const spec = { steps: [walked.step({}, { approval: 'once' }), plane] };
    const flags = files.flatMap((file) => ['--catalog', file]);
    const preview = await stack.cli(['preview', await stack.planFile('ranged', spec), '-o', 'json', ...flags]);
    const warnings = JSON.parse(preview.stdout).warnings.filter(({ kind }) => kind === 'support');
    const said = warnings.map(({ step, message }) => `${step}: ${message}`);
    expect([preview.exitCode, ...said]).toEqual([
      0,
      `ranged: On Kubernetes ${current}, release ranged/ranged passes through version 1.2.0, which supports Kubernetes 1.20 - ${before} (${source}). Likewise on the way: 1.1.0.`,
      `plane: Kubernetes ${next} leaves release ranged-left/ranged-left outside its range, at version 1.0.0, which supports Kubernetes <=${current}.`,
      `plane: Kubernetes ${next} leaves release ranged/ranged outside its range, at version 1.3.0, which is tested on Kubernetes ${current} (${source}).`,
    ]);

    await stack.start('ranged', spec, { taskQueue: 'ranges' });
    const untilNoted = (step) =>
      stack.until(
        'ranged',
        ({ notes, waitingFor }) =>
          waitingFor.some(({ kind }) => kind === 'approval') && notes.some((note) => note.startsWith(`${step}: `)),
      );
    expect((await untilNoted('ranged')).notes).toEqual(said.slice(0, 1));
    await walked.control('approve', { step: 'ranged' });
    const { notes, caveats = [] } = await untilNoted('plane');
    expect([notes, caveats]).toEqual([expect.arrayContaining(said.slice(1)), []]);
    await walked.control('abort');
    await stack.untilPhase('ranged', 'Aborted');
    await worker.kill();
  },
);

test.concurrent('a bad catalog stops a worker as it starts, and is bad input to `preview`', async () => {
  const file = await catalogFile('bad', [{ chart: 'a', supports: [{ version: '*', kubernetes: 'soon' }] }]);
  const plan = await stack.planFile('bad-catalog', { steps: [new Subject(stack, 'bad-catalog').step()] });
  const results = await Promise.all([
    stack.cli(
      ['worker', '--task-queue', 'bad-catalog'],
      { TIDEGATE_CATALOG: file },
      { timeout: 240_000, killSignal: 'SIGKILL' },
    ),
    stack.cli(['preview', plan, '--catalog', file]),
  ]);
  for (const result of results)
    expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/bad\.catalog\.yaml.*soon/s) });
});
