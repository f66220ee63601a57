import { expect, test } from '@jest/globals';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { readPlanText } from '../../src/plan/file.js';
import { checkoutsOf } from '../../src/plan/import/checkout.js';
import { importPlans } from '../../src/plan/import/import.js';
import { readInputs } from '../../src/plan/import/inputs.js';
import { findVersion } from '../../src/rules/git/version-edit.js';

const folder = join(process.env.TIDEGATE_SAMPLES, 'flux');
const files = readdirSync(folder);

async function importAndRead(name, options = {}) {
  const inputs = await readInputs([join(folder, name)]);
  const { yaml, warnings } = importPlans(inputs, { ...options, checkouts: checkoutsOf(inputs) });
  const { steps } = readPlanText({ name: 'imported', text: yaml }, '/').plan;
  const objects = inputs.flatMap(({ text }) => parseAllDocuments(text, { version: '1.1' }).map((it) => it.toJS()));
  return { inputs, steps, warnings, objects, releases: objects.filter(({ kind }) => kind === 'HelmRelease') };
}

test.each([...files, '.'])(
  '%s imports to a valid plan with the same values, and names a missing source',
  async (name) => {
    const { steps, warnings, objects, releases } = await importAndRead(name);
    expect(steps.map(({ name }) => name)).toEqual(releases.map(({ metadata }) => metadata.name));
    for (const [index, { spec }] of releases.entries()) {
      const { release } = steps[index];
      expect(release.values).toEqual(spec.values ?? {});
      expect(release.valuesFrom).toMatchObject(spec.valuesFrom ?? []);
      const ref = spec.chartRef ?? spec.chart.spec.sourceRef;
      const source = objects.find(({ kind, metadata }) => kind === ref.kind && metadata.name === ref.name);
      if (source) expect([release.repository, `${release.repository}/${release.chart}`]).toContain(source.spec.url);
      else expect(warnings.join('\n')).toContain(`${ref.name} is missing`);
    }
  },
);

test.each(files)(
  'with --git, the field of %s is one that a hop can edit, or a warning says to pin it',
  async (name) => {
    const { inputs, steps, warnings, releases } = await importAndRead(name, { git: 'git@example.com:ops/fleet.git' });
    const [{ release }] = steps;
    const [{ text }] = inputs;
    const [{ spec, metadata }] = releases;
    const holder = { kind: 'HelmRelease', name: metadata.name, ...spec.chartRef, namespace: release.namespace };
    if (release.version === '*') return expect(warnings.join('\n')).toMatch(/Commit the deployed version here/);
    const spot = findVersion(Buffer.from(text), { file: name, holder, field: release.via.git.field });
    expect(spot.value).toBe(release.version);
    expect(spot.replacedBy('99.0.0').toString()).toBe(text.replace(release.version, '99.0.0'));
  },
);
