import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { integerFlags } from '../../src/adapters/helm/commands.js';
import { planHops } from '../../src/rules/hops/path.js';
import { crdOf, describeCrdChange, storedVersionsLost } from '../../src/rules/manifest/crds.js';
import { imagesIn, imagesLeftBehind } from '../../src/rules/manifest/images.js';
import { withoutVersionLabels, withRemovals } from '../../src/rules/manifest/normal-form.js';
import { lossByRecreating } from '../../src/rules/manifest/recreation.js';
import { causeOf, complaintsIn } from '../../src/rules/manifest/refusal.js';
import { unreproduced } from '../../src/rules/manifest/reproduction.js';
import { droppedKeys } from '../../src/rules/values/dropped.js';
import { asGoPrintsIt, withIntegers } from '../../src/rules/values/integers.js';

const holds = (...args) => fc.assert(fc.property(...args), { seed: 16, numRuns: 300 });
const key = fc.constantFrom('a', 'b', 'c', 'd');
const flat = fc.dictionary(key, fc.constantFrom('x', 'y', 'z'), { minKeys: 1, noNullPrototype: true });
const tree = fc.dictionary(key, fc.oneof(fc.constantFrom('x', 1, true), flat), { noNullPrototype: true });
const settings = (data, name = 'settings') => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });

describe('reproducing a manifest', () => {
  test('exactly the keys that differ are named, and none of their values', () =>
    holds(flat, flat, (stored, rendered) => {
      const differing = Object.keys({ ...stored, ...rendered }).filter((it) => stored[it] !== rendered[it]);
      const found = unreproduced([settings(stored)], [[settings(rendered)], [settings(rendered)]], 'home');
      expect(found.flatMap(({ paths }) => paths).sort()).toEqual(differing.map((it) => `data.${it}`).sort());
      expect(JSON.stringify(found)).not.toMatch(/"[xyz]"/);
    }));

  test('what varies between renderings is no difference, and hides none beside it', () =>
    holds(flat, fc.boolean(), (data, isEdited) => {
      const renderings = ['one', 'two'].map((random) => [settings({ ...data, random, tls: 'plain' })]);
      const stored = settings({ ...data, random: 'three', tls: isEdited ? 'strict' : 'plain' });
      expect(unreproduced([stored], renderings, 'home').flatMap(({ paths }) => paths)).toEqual(
        isEdited ? ['data.tls'] : [],
      );
    }));

  test('an added container is named, wherever in the list it stands', () => {
    const pod = (...names) => ({ ...settings(), kind: 'Pod', spec: { containers: names.map((name) => ({ name })) } });
    const [{ paths }] = unreproduced([pod('proxy', 'app')], [[pod('app')]], 'home');
    expect(paths).toEqual(['spec.containers[proxy]']);
  });
});

describe('whole numbers', () => {
  test('each prints as it did: as a float where the manifest has it so, and otherwise with all its digits', () =>
    holds(fc.bigInt({ min: 10n ** 6n, max: 2n ** 63n - 1n }), fc.boolean(), (number, wasFloat) => {
      const stored = number > Number.MAX_SAFE_INTEGER ? number : Number(number);
      const manifest = `id: ${wasFloat ? asGoPrintsIt(Number(number)) : number}`;
      const flags = integerFlags(withIntegers({ ids: [stored] }, { manifest, secrets: [] }));
      expect(flags).toEqual(wasFloat ? [] : [`--set=ids[0]=${number}`]);
    }));

  test('one from a Secret never reaches the command line', () => {
    const values = withIntegers({ pin: 12_345_678 }, { integers: 'all', secrets: ['12345678'] });
    expect([values, integerFlags(values)]).toEqual([{ pin: 12_345_678 }, []]);
  });

  test('nor does one under the key of a credential', () => {
    const values = { auth: { password: 84_213_907, apiKey: 84_213_908, tokenTtl: 86_400_000 } };
    expect(integerFlags(withIntegers(values, { secrets: [] }))).toEqual(['--set=auth.tokenTtl=86400000']);
  });

  test("a key's punctuation is escaped for --set", () => {
    expect(integerFlags({ 'a.b,c=d[0]': 1n })).toEqual([String.raw`--set=a\.b\,c\=d\[0]=1`]);
  });
});

test('withRemovals gives the merge patch from one mapping to another', () => {
  function merged(target, patch) {
    if (typeof patch !== 'object') return patch;
    const entries = Object.entries({ ...(typeof target === 'object' && target), ...patch });
    const kept = entries.filter(([, value]) => value !== null);
    return Object.fromEntries(
      kept.map(([name, value]) => [name, name in patch ? merged(target?.[name], value) : value]),
    );
  }
  holds(tree, tree, (before, after) => expect(merged(before, withRemovals(before, after))).toEqual(after));
});

test('version labels leave metadata, but not selectors', () => {
  const labels = { app: 'web', 'helm.sh/chart': 'web-1.0.0', release: '1.0.0' };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels } } };
  expect(withoutVersionLabels({ spec }, ['1.0.0'])).toEqual({
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels: { app: 'web' } } } },
  });
});

describe('images', () => {
  test.each([
    ['none moves', ['web:stable'], ['web:stable'], ['web:stable']],
    ['only a sidecar moves', ['web:v1.0', 'side:1'], ['web:v1.0', 'side:2'], ['web:v1.0']],
    ['the app moves, and a sidecar stays', ['web:v1.0', 'side:1'], ['web:v2.0@sha256:ab', 'side:1'], []],
    ['its tags are not app versions', ['web:abc', 'side:1'], ['web:def', 'side:1'], []],
    ['it was ahead already', ['web:2.0'], ['web:2.0'], []],
  ])('from app 1.0 to 2.0, when %s', (_, before, after, left) => {
    expect(imagesLeftBehind({ appVersion: '1.0', images: before }, { appVersion: 'v2.0', images: after })).toEqual(
      left,
    );
  });

  test("those of custom resources count, and not a CRD's examples", () => {
    const having = (kind, image) => ({ kind, spec: { cephVersion: { image } } });
    expect(imagesIn([having('CephCluster', 'ceph:19'), having('CustomResourceDefinition', 'x')])).toEqual(['ceph:19']);
  });
});

describe('dropped keys', () => {
  const chart = (defaults, templates) => ({ defaults, templates });
  const older = chart({ auth: { ldap: { host: '' } } }, '{{ .Values.auth.ldap.host }}');

  test.each([
    ['it is gone', chart({ auth: { oidc: '' } }, '{{ .Values.auth.oidc }}'), ['auth.ldap']],
    ['only its default is gone', chart({}, '{{ (.Values.auth.ldap).host }}'), []],
    ['its parent is gone', chart({}, ''), ['auth']],
  ])('%s', (_, newer, keys) => expect(droppedKeys({ auth: { ldap: { host: 'h' } } }, older, newer)).toEqual(keys));

  test('a chart drops nothing against itself', () =>
    holds(tree, tree, (values, defaults) => {
      const same = chart(defaults, '{{ .Values.a.b }} {{ toYaml .Values.c }}');
      expect(droppedKeys(values, same, same)).toEqual([]);
    }));
});

test('a CRD loses the stored versions that its successor lacks, and changes only if its versions do', () => {
  const names = fc.subarray(['v1alpha1', 'v1beta1', 'v1'], { minLength: 1 });
  const crd = (versions, storedVersions) =>
    crdOf({
      metadata: { name: 'w', uid: storedVersions && 'live' },
      spec: { versions: versions.map((name, index) => ({ name, served: true, storage: index === 0 })) },
      status: { storedVersions },
    });
  holds(names, names, (before, after) => {
    expect(storedVersionsLost(crd(before, before), crd(after))).toEqual(before.filter((it) => !after.includes(it)));
    expect(describeCrdChange(crd(before, before), crd(after)) === undefined).toBe(before.join() === after.join());
  });
});

test.each([
  ['keeps its claims', {}, {}, undefined],
  [
    'renames a claim',
    {},
    { volumeClaimTemplates: [{ metadata: { name: 'new' } }] },
    'its pods lose a volume that they have',
  ],
  [
    'is set to delete its claims, and cannot orphan its pods',
    { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } },
    { selector: 'new' },
    'its claims are set to be deleted with it',
  ],
])('recreating a StatefulSet that %s', (_, before, after, loss) => {
  const spec = { selector: 'old', volumeClaimTemplates: [{ metadata: { name: 'data' } }] };
  const set = (more) => ({ kind: 'StatefulSet', spec: { ...spec, ...more } });
  expect(lossByRecreating(set(before), set(after))).toBe(loss);
});

describe('refusals', () => {
  test.each([
    [403, 'services is forbidden: User "me" cannot patch resource', 'forbidden'],
    [400, 'admission webhook "policy" denied the request: no', 'denied'],
    [500, 'failed calling webhook "policy": connection refused', 'unknown'],
    [403, 'pods "a" is forbidden: exceeded quota: small', 'unknown'],
    [500, 'failed to create typed patch object: .spec.nope: field not declared in schema', 'invalid'],
  ])('%i %s', (code, message, cause) => expect(causeOf({ code, message, causes: [] })).toBe(cause));

  test('the value that the API server quotes is left out', () =>
    holds(fc.string(), fc.boolean(), (text, isObject) => {
      const value = JSON.stringify(isObject ? { secret: text } : text);
      const fields = [{ field: 'spec.selector', message: `Invalid value: ${value}: field is immutable` }];
      expect(complaintsIn({ fields })).toEqual(['spec.selector: field is immutable']);
    }));
});

describe('hops', () => {
  const ROUTE = { path: 'every-version', stopsBy: 'chart', exclude: [], finishMinor: false, acceptMissingMinors: true };
  const listed = (versions) => versions.map((version) => ({ version }));
  const ALL = ['1.0.0', '1.0.1', '1.1.0', '1.2.0', '2.0.0', '2.1.0'];

  test('pinned ones are taken from wherever the walk has got to, whatever else is listed', () =>
    holds(fc.subarray(ALL.slice(1), { minLength: 1 }), fc.nat(), (pinned, seed) => {
      const done = seed % (pinned.length + 1);
      const route = { ...ROUTE, pinned: listed(pinned), pinnedFrom: '1.0.0' };
      const from = ['1.0.0', ...pinned][done];
      const hops = planHops({ available: listed(ALL), from, range: pinned.at(-1), route });
      expect(hops.map(({ version }) => version)).toEqual(pinned.slice(done));
    }));

  test('pinned ones are refused for a release that is older than they were pinned from', () => {
    const route = { ...ROUTE, pinned: listed(['2.0.0']), pinnedFrom: '1.2.0' };
    expect(() => planHops({ available: listed(ALL), from: '1.0.0', range: '2.0.0', route })).toThrow('tidegate pin');
  });

  test('one that was pinned for an install is no way from an older release', () => {
    const request = { available: listed(ALL), range: '2.0.0', route: { ...ROUTE, pinned: listed(['2.0.0']) } };
    expect([planHops(request), planHops({ ...request, from: '2.0.0' })]).toEqual([listed(['2.0.0']), []]);
    expect(() => planHops({ ...request, from: '1.0.0' })).toThrow('pinned for an install');
  });

  test.each([
    ['2.0.1+up0.9.1', '2.0.1+up0.9.4', ['2.0.1+up0.9.4']],
    ['2.0.1+up0.9.4', '2.0.1+up0.9.4', []],
    ['2.0.1+up0.9.10', '2.0.1+up0.9.4', []],
    ['2.0.1+up0.9.1', '2.*', ['2.0.1+up0.9.10']],
  ])('from the build %s to %s', (from, range, versions) => {
    const available = listed(['2.0.1+up0.9.1', '2.0.1+up0.9.10', '2.0.1+up0.9.4']);
    expect(planHops({ available, from, range, route: ROUTE })).toEqual(listed(versions));
  });
});
