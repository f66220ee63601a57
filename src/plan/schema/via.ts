import type * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { forgeAt, remoteOf } from '../git-remote.js';
import type { GitTarget, Step, Via } from '../model.js';
import { keyOf } from '../object-ref.js';
import { type Path, quote, type ValidationIssue } from '../validation.js';
import { choice, flag, matching, textField, wholeNumber } from './fields.js';
import { context, credentials, namespace, objectName, objectRef, url } from './names.js';
import { block, either, optionalList } from './structure.js';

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
  const path = text.replace(/\[(\d+)\]/g, '.$1').replace(/^\$?\./, '');
  if (/^[\w-]+(\.[\w-]+){0,23}$/.test(path)) return path;
  throw new UsageError(`${quote(text)} is not a field. Join its keys with dots, as spec.chart.spec.version.`);
});

const pullRequest = block({
  provider: choice('github', 'gitlab', 'gitea', 'forgejo')
    .optional()
    .describe('The kind of Git server. Default: known for github.com, gitlab.com and codeberg.org.'),
  api: url('https', 'http')
    .optional()
    .describe("The root of the server's REST API. Default: the usual one on the URL's host."),
  credentials: credentials("`token`, unless the repository's own credentials have it"),
  mergeMethod: choice('merge', 'squash', 'rebase')
    .optional()
    .describe('How to merge. Default: a method that the repository allows.'),
  approvals: wholeNumber(0, 20)
    .optional()
    .describe('How many approvals to wait for, even if the branch requires fewer.'),
});

const git = block(
  {
    url: gitUrl.describe('The repository that is deployed.'),
    branch: gitBranch.optional().describe("The branch that is deployed. Default: the repository's default branch."),
    file: gitFile.describe("The file that holds the version, from the repository's root."),
    field: gitField
      .optional()
      .describe('The field of that file that holds the version. Default: the one that the controller reads.'),
    credentials: credentials('`username` and `password`, or `bearerToken`, or `identity` and `known_hosts`'),
    pullRequest: either(flag, pullRequest)
      .optional()
      .describe('Whether to merge a pull request for each hop (`false` pushes even to a protected branch).'),
  },
  ({ valid, complain }) => {
    if (!valid.pullRequest || valid.url === undefined) return;
    const remote = remoteOf(valid.url);
    if (!remote)
      complain('pull requests need a URL with a host and OWNER/REPOSITORY. Correct it, or remove pullRequest.', 'url');
    else if (!settingsOf(valid.pullRequest).provider && !forgeAt(remote.host))
      complain(`what ${remote.host} runs is not known. Add provider: github, gitlab, gitea or forgejo.`, 'pullRequest');
  },
).transform(({ pullRequest: written, ...rest }): GitTarget => {
  if (!written) return written === false ? { ...rest, ignoresProtection: true } : rest;
  const { provider = forgeAt(remoteOf(rest.url)?.host ?? '') ?? 'github', ...settings } = settingsOf(written);
  return { ...rest, pullRequest: { ...settings, provider: provider === 'forgejo' ? 'gitea' : provider } };
});

function settingsOf(written: true | z.output<typeof pullRequest>): Partial<z.output<typeof pullRequest>> {
  return written === true ? {} : written;
}

const argocd = block({
  application: objectName.describe('The name of the Application that deploys the release.'),
  namespace: namespace.prefault('argocd').describe("The Application's namespace."),
  context: context.optional().describe("The kubeconfig context of Argo CD's cluster. Default: the plan's."),
});

const releaseRef = objectRef((text) => `${quote(text)} does not name a release`);

export const via = block({
  git: git.describe('Where each hop is committed.'),
  argocd: argocd.optional().describe('Has Argo CD deploy the commits, instead of Flux.'),
  alsoUpgrades: optionalList(releaseRef).describe(
    'Other releases in this cluster that the same commit upgrades, and that each hop must wait for.',
  ),
  alsoChanges: optionalList(matching('name', /^\P{C}{1,253}$/u, 'Write it as the refusal does.')).describe(
    'Anything else that the same commit may change with no gate, such as another cluster.',
  ),
})
  .optional()
  .describe('Commits each version for Flux or Argo CD to deploy, instead of running `helm upgrade`.');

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

/** Refuses what a release asks for that is its controller's to do. */
export function judgeVia(
  { argocd }: Via,
  release: Partial<Record<HelmKey | 'drift' | 'test', unknown>>,
  complain: (message: string, key: HelmKey | 'drift' | 'test') => void,
): void {
  const [controller, object, selfHeal] = argocd
    ? ['Argo CD', 'Application', 'selfHeal']
    : ['Flux', 'HelmRelease', 'driftDetection'];
  if (release.drift === 'correct')
    complain(
      `with via, only ${controller} may correct drift. Use "warn", and set ${selfHeal} in the ${object}.`,
      'drift',
    );
  if (argocd && release.test)
    complain('Argo CD makes no Helm release, so helm has none to test. Remove test, and use an after hook.', 'test');
  for (const key of Object.keys(HELM_KEYS) as HelmKey[]) {
    if (JSON.stringify(release[key] ?? HELM_KEYS[key]) !== JSON.stringify(HELM_KEYS[key]))
      complain(`with via, this is ${controller}'s to do. Remove ${key}, and set it in the ${object}.`, key);
  }
}

/** A release that one step upgrades beside its own would pass the windows, approvals and hooks of a step of its own. */
export function findSharedSteps(placed: readonly { step: Step; path: Path }[]): ValidationIssue[] {
  const releases = placed.flatMap(({ step, path }) => (step.kind === 'release' ? [{ step, path }] : []));
  const stepOf = new Map(releases.map(({ step }) => [keyOf(step.release), step.name]));
  return releases.flatMap(({ step: { release }, path }) =>
    (release.via?.alsoUpgrades ?? []).map(keyOf).flatMap((key, index) => {
      if (key === keyOf(release) || !stepOf.has(key)) return [];
      const message = `release ${key} has a step of its own, ${stepOf.get(key)}, whose gate these commits would pass. Make the two one step.`;
      return [{ path: [...path, 'release', 'via', 'alsoUpgrades', index], message }];
    }),
  );
}
