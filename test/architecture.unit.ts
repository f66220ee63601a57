import { expect, test } from '@jest/globals';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const SOURCES = new Map(
  readdirSync('src', { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => [join('src', file), readFileSync(join('src', file), 'utf8')]),
);

/** Types and `import()` included. */
function importsOf(file) {
  const paths = [...SOURCES.get(file).matchAll(/(?:from |import\()'(\.[^']+)\.js'/g)];
  return paths.map(([, path]) => `${join(dirname(file), path)}.ts`);
}

function cyclesIn(files, edgesOf) {
  const [done, cycles] = [new Set(), []];
  function visit(file, path) {
    if (path.includes(file)) return cycles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    if (done.has(file)) return;
    for (const next of edgesOf(file)) visit(next, [...path, file]);
    done.add(file);
  }
  for (const file of files) visit(file, []);
  return cycles;
}

test('there is no import cycle, types included', () => {
  expect(cyclesIn(['a'], (file) => ({ a: ['b'], b: ['a'] })[file])).toEqual(['a > b > a']);
  expect(cyclesIn(SOURCES.keys(), importsOf)).toEqual([]);
});

test("each group of the plan's state is writable in one module only", () => {
  const declaration = 'src/workflows/plan/state/fields.ts';
  const groups = SOURCES.get(declaration).match(/(?<=export interface )\w+Fields/g);
  const writersOf = (group) =>
    [...SOURCES].flatMap(([file, text]) => (file !== declaration && text.match(`\\b${group}\\b`) ? file : []));
  expect(groups.length).toBeGreaterThan(20);
  expect(groups.map((group) => [group, writersOf(group)]).filter(([, files]) => files.length !== 1)).toEqual([]);
});

test('the docs name every state and action of the loop', () => {
  const names = SOURCES.get('src/workflows/plan/next-action.ts').match(/(?<=^ {2}\| ')[\w-]+/gm);
  const page = readFileSync('docs/architecture.md', 'utf8');
  expect(names.length).toBeGreaterThan(20);
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
