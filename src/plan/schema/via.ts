import { UsageError } from '../../protocol/errors.js';
import { quote } from '../validation.js';
import { textField } from './fields.js';
import { credentials } from './names.js';
import { block } from './structure.js';

const HOST = String.raw`(\w[\w.-]*@)?(\w[\w.-]*|\[[\da-f:]+\])`;
/** No part may begin with a dash, and `helper::address`, which names a program to run, is none of these. */
const URL_FORMS = [
  new RegExp(String.raw`^(https?|ssh|git)://${HOST}(:\d+)?/(?!-)\S+$`, 'i'),
  new RegExp(String.raw`^${HOST}:(?![-:]|//)\S+$`, 'i'),
  /^(file:\/\/)?\/./,
];
const NOT_A_BRANCH = /^[-/.]|[/.]$|\.\.|\/[/.]|\.lock(\/|$)|@\{|^(@|HEAD)$|[\s\p{C}~^:?*[\\]/u;

export const gitUrl = textField('Git URL', (text) => {
  // Judged before anything quotes it.
  if (/^https?:\/\/[^/]*@|^([\w+.-]+:\/\/)?[^/@:[]*:(?!\/\/|\d+\/).*@/i.test(text)) {
    throw new UsageError(
      'this URL holds a user name or password, and the plan is stored in Temporal. Keep them in a Secret, and name it in credentials.',
    );
  }
  if (!/\p{C}/u.test(text) && URL_FORMS.some((form) => form.test(text))) {
    return text.replace(/^\w+:\/\//, (scheme) => scheme.toLowerCase());
  }
  throw new UsageError(
    `${quote(text)} is not a Git URL. Write https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or an absolute path.`,
  );
});

export const gitBranch = textField('branch', (text) => {
  if (text.length <= 250 && !NOT_A_BRANCH.test(text)) return text.replace(/^refs\/heads\//, '');
  throw new UsageError(`${quote(text)} is not the name of a branch. Write one, such as main.`);
});

const gitFile = textField('path', (text) => {
  const parts = text.split('/').filter((part) => part !== '.');
  if (parts.length > 0 && parts.every((part) => !/^(\.\.|\.git|)$|[\p{C}\\]/iu.test(part))) return parts.join('/');
  throw new UsageError(
    `${quote(text)} is not a file inside the repository. Write its path from the root, as apps/podinfo.yaml.`,
  );
});

const gitField = textField('field', (text) => {
  const path = text.replace(/^\$?\./, '');
  if (/^[\w-]+(\.[\w-]+){0,15}$/.test(path)) return path;
  throw new UsageError(`${quote(text)} is not a field. Join its keys with dots, as spec.chart.spec.version.`);
});

export const via = block({
  git: block({
    url: gitUrl.describe('The repository that Flux applies.'),
    branch: gitBranch.optional().describe("The branch that Flux applies. Default: the repository's default branch."),
    file: gitFile.describe("The file that holds the version, from the repository's root."),
    field: gitField
      .optional()
      .describe(
        "Where the version is in it. Default: the HelmRelease's `spec.chart.spec.version`, or its OCIRepository's `spec.ref.semver` or `spec.ref.tag`.",
      ),
    credentials: credentials('`username` and `password`, or `bearerToken`, or `identity` and `known_hosts`'),
  }).describe('Where each hop is committed.'),
})
  .optional()
  .describe('Commits each version for Flux to deploy, instead of running `helm upgrade`.');

/** The keys that only a step's own helm could honour, with the values that ask for nothing. */
const HELM_KEYS = {
  install: false,
  crds: 'skip',
  onFailure: 'halt',
  resetValues: false,
  valuesFiles: [],
  valuesFrom: [],
  values: {},
  versionValues: [],
  applyValues: false,
  recreate: [],
  forceConflicts: false,
  wait: true,
  postRenderer: [],
  renamedFrom: '',
};
type HelmKey = keyof typeof HELM_KEYS;

export function leftToFlux(release: Partial<Record<HelmKey, unknown>>): HelmKey[] {
  const keys = Object.keys(HELM_KEYS) as HelmKey[];
  return keys.filter((key) => JSON.stringify(release[key] ?? HELM_KEYS[key]) !== JSON.stringify(HELM_KEYS[key]));
}
