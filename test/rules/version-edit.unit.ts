import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { CORE_SCHEMA, loadAll } from 'js-yaml';
import { parseAllDocuments } from 'yaml';
import { findVersion } from '../../src/rules/git/version-edit.js';

const RELEASE = { kind: 'HelmRelease', namespace: 'apps', name: 'shop' };
const SOURCE = { ...RELEASE, kind: 'OCIRepository' };
const SEEDED = { seed: 7, numRuns: 300 };

function find(text, holder = RELEASE, field = undefined) {
  return findVersion(Buffer.from(text), { file: 'shop.yaml', holder, field });
}

function release(version, metadata = 'name: shop') {
  return `kind: HelmRelease\nmetadata: {${metadata}}\nspec: {chart: {spec: {version: ${version}}}}\n`;
}

function source(ref) {
  return `kind: OCIRepository\nmetadata: {name: shop}\nspec:\n  ref: {${ref}}\n`;
}

/** `@` stands for the version, and `%` for the old version where it must stay. */
const HEAD = 'kind: HelmRelease\nmetadata:\n  name: &name shop\n';
const blockLayouts = [
  '@',
  '"@"',
  "'@'",
  '@ # was %',
  '   "@"   # {"$imagepolicy": "%"}',
  '&v @',
  '!!str @',
  '\n        @',
  '>- # %\n        @',
  '|\n        @',
].map(
  (scalar) => `${HEAD}spec:\n  values: {tag: "%"}\n  chart:\n    spec:\n      version: ${scalar}\n      chart: *name\n`,
);
const LAYOUTS = [
  ...blockLayouts,
  `${HEAD}spec: {chart: {spec: {chart: shop,version: @}}}\n`,
  `${HEAD}  labels: {version: &v "@"}\nspec:\n  chart:\n    spec:\n      version: *v\n`,
  `${HEAD}x: &base {version: @}\nspec:\n  chart:\n    spec:\n      <<: *base\n`,
  '{"kind": "HelmRelease", "metadata": {"name": "shop"},\n "spec": {"chart": {"spec": {"version": "@"}}}}\n',
];
const neighbours = fc.array(
  fc.constantFrom(
    '',
    '# Größe 🚀 version: %\n',
    release('"%"', 'name: shop-db'),
    release('"%"', 'name: shop, namespace: staging'),
    'kind: ConfigMap\ndata:\n  text: |\n    ---\n    version: %\n',
  ),
  { maxLength: 3 },
);
const version = fc
  .tuple(fc.nat(30), fc.nat(30), fc.nat(300), fc.constantFrom('', '-rc.1', '+build.5'))
  .map(([major, minor, patch, rest]) => `${major}.${minor}.${patch}${rest}`);

test('only the version changes, however the file is written', () => {
  const file = fc.record({
    before: neighbours,
    layout: fc.constantFrom(...LAYOUTS),
    after: neighbours,
    mark: fc.constantFrom('', '\uFEFF'),
    start: fc.constantFrom('', '---\n', '# top\n---\n'),
    lineEnd: fc.constantFrom('\n', '\r\n'),
    isTrimmed: fc.boolean(),
    prefix: fc.constantFrom('', 'v'),
  });
  const property = fc.property(file, version, version, fc.constantFrom('', 'v'), (shape, old, next, published) => {
    const { before, layout, after, mark, start, lineEnd, isTrimmed, prefix } = shape;
    const whole = mark + start + [...before, layout, ...after].join('---\n');
    const template = (isTrimmed ? whole.trimEnd() : whole).replaceAll('\n', lineEnd).replaceAll('%', prefix + old);
    const spot = find(template.replace('@', prefix + old));
    expect(spot.value).toBe(prefix + old);
    const edited = spot.replacedBy(published + next);
    expect(edited.toString()).toBe(template.replace('@', prefix + next));
    expect(find(edited).value).toBe(prefix + next);
    // Another YAML parser agrees that this value, and no other, has changed.
    const parsed = (text) => JSON.stringify(loadAll(text, { schema: CORE_SCHEMA }));
    expect(parsed(edited.toString())).toBe(parsed(template.replace('@', 'MARK')).replaceAll('MARK', prefix + next));
  });
  fc.assert(property, SEEDED);
});

test('bytes that are not UTF-8 stay as they are', () => {
  const text = (at) => Buffer.from(`# Größe\n${release(at)}`, 'latin1');
  expect(find(text('1.0.0')).replacedBy('1.1.0')).toEqual(text('1.1.0'));
});

test.each([
  ['tag: 1.0.0', 'v1.1.0+up2', 'tag: v1.1.0_up2'],
  ['tag: v1.0.0', '1.1.0', 'tag: 1.1.0'],
  ['tag: latest, semver: "1.0.x"', '1.1.0', 'tag: latest, semver: "1.1.0"'],
  ['tag: 1.9.0', '1.10', 'tag: "1.10"'],
  ['tag: "\\x31.0.0"', '1.1.0', 'tag: "1.1.0"'],
])('an OCIRepository with %s takes %s', (ref, next, expected) => {
  expect(
    find(release('1.0.0') + '---\n' + source(ref), SOURCE)
      .replacedBy(next)
      .toString(),
  ).toContain(source(expected));
});

test('a field may name a variable in another object, and an object may be in a List', () => {
  const text = `${release('"${SHOP}"')}---\nkind: ConfigMap\ndata: {SHOP: 1.0.0}\n`;
  const edited = find(text, RELEASE, 'data.SHOP').replacedBy('1.1.0').toString();
  expect(parseAllDocuments(edited)[1].toJS().data).toEqual({ SHOP: '1.1.0' });
  expect(find(`kind: List\nitems:\n- ${release('1.2.3').replaceAll('\n', '\n  ')}`).value).toBe('1.2.3');
});

test.each([
  [release('1.0.0', 'name: shop-db'), RELEASE, 'spec.chart.spec.version', /has no HelmRelease shop/],
  [`${release('1.0.0')}---\n${release('1.0.0')}`, RELEASE, undefined, /has 2 documents/],
  [release(''), RELEASE, undefined, /has no spec.chart.spec.version; write the deployed version/],
  [source('tag: 1.0.0, digest: "sha256:ab"'), SOURCE, 'spec.ref.tag', /pinned by spec.ref.digest/],
  [source('tag: 1.0.0, semver: 1.x'), SOURCE, 'spec.ref.tag', /has spec.ref.semver, which Flux prefers/],
  ['password: "hunter2\nkind: x', RELEASE, undefined, /^shop.yaml:\d+:\d+: not valid YAML(?!.*hunter2)/],
  ['['.repeat(5000), RELEASE, undefined, /nested more than/],
])('refuses a file that it cannot be sure of (%#)', (text, holder, field, error) => {
  expect(() => find(text, holder, field)).toThrow(error);
});

const PATCHES = `kind: Kustomization
metadata: {name: shop.apps}
spec:
  patches:
    - patch: |
        - op: replace
          value: 1.0.1 # kept
    - patch: |-
        kind: HelmRelease
        spec: {chart: {spec: {version: "1.0.2"}}}
  postBuild: {substitute: {VERSION: 1.0.3}}
---
kind: Kustomization
metadata: {name: blog}
spec: {postBuild: {substitute: {VERSION: 1.0.4}}}
---
dependencies:
  - {name: redis, version: 1.0.5}
  - {name: redis, alias: cache, version: 1.0.6}
---
${release('1.0.7', 'name: not-used')}`;

test.each([
  ['spec.patches.0.patch.0.value', '1.0.1'],
  ['spec.patches.1.patch.spec.chart.spec.version', '1.0.2'],
  ['Kustomization.shop.apps.spec.postBuild.substitute.VERSION', '1.0.3'],
  ['Kustomization.blog.spec.postBuild.substitute.VERSION', '1.0.4'],
  ['dependencies.redis.version', '1.0.5'],
  ['dependencies.cache.version', '1.0.6'],
  ['dependencies.1.version', '1.0.6'],
  ['HelmRelease.not-used.spec.chart.spec.version', '1.0.7'],
])('the field %s is %s, and only that changes', (field, old) => {
  for (const text of [PATCHES, PATCHES.replaceAll('\n', '\r'), `\uFEFF${PATCHES.replaceAll('\n', '\r\n')}`]) {
    expect(find(text, RELEASE, field).replacedBy('2.0.0').toString()).toBe(text.replace(old, '2.0.0'));
  }
});

test.each([
  ['spec.postBuild.substitute.VERSION', /2 documents.*KIND\.NAME/],
  ['spec.chart.spec.version', /has no HelmRelease shop/],
  ['spec.patches.2.patch.0.value', /has no HelmRelease shop/],
])('the field %s names no one place', (field, error) => expect(() => find(PATCHES, RELEASE, field)).toThrow(error));

test("a variable in an object's name stands for any text, unless another has the very name", () => {
  const text = `${release('1.0.0', 'name: "${APP}-db"')}---\n${release('1.0.1', 'name: "${APP}op"')}`;
  expect(find(text).value).toBe('1.0.1');
  expect(find(`${text}---\n${release('1.0.2')}`).value).toBe('1.0.2');
});
