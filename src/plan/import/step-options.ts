import { isMapping, type Mapping, valueAt } from '../json.js';
import { check } from '../schema/check.js';
import { choice } from '../schema/fields.js';
import { namespace, planName } from '../schema/names.js';
import { gitBranch, gitUrl, via } from '../schema/via.js';
import { InvalidDocument, type ValidationIssue } from '../validation.js';
import type { FluxOptions } from './flux-options.js';
import { textAt } from './manifests.js';
import { widened, WIDTHS } from './widen.js';

export interface ImportOptions extends FluxOptions {
  /** Of the new plan. Default: what the names of the imported objects begin with. */
  name?: string;
  /** The provider, or true for the one that the URL shows. */
  pullRequest?: string | true;
}

export function checkOptions(options: ImportOptions): void {
  const { git, branch, pullRequest } = options;
  const issues: ValidationIssue[] = [];
  check(planName.optional(), options.name, ['--name'], issues);
  check(namespace.optional(), options.namespace, ['--namespace'], issues);
  check(gitUrl.optional(), git, ['--git'], issues);
  check(gitBranch.optional(), branch, ['--branch'], issues);
  check(choice(...WIDTHS).optional(), options.widen, ['--widen'], issues);
  for (const [flag, value] of Object.entries({ '--branch': branch, '--pull-request': pullRequest })) {
    if (value !== undefined && git === undefined) issues.push({ path: [flag], message: 'this needs --git. Add it.' });
  }
  if (issues.length > 0) throw new InvalidDocument(issues);
  if (pullRequest === undefined) return;
  check(via, { git: { url: git, file: 'any', pullRequest: pullRequestOf(pullRequest) } }, [], issues);
  if (issues.length > 0)
    throw new InvalidDocument(issues.map(({ message }) => ({ path: ['--pull-request'], message })));
}

/** A release step with the range and the pull request that were asked for. */
export function withOptions(step: Mapping, { widen, pullRequest }: ImportOptions): Mapping {
  const release = isMapping(step.release) ? step.release : {};
  const git = valueAt(release, ['via', 'git']);
  const version = textAt(release, 'version');
  return {
    ...step,
    release: {
      ...release,
      version:
        widen && version ? widened(version, WIDTHS.find((it) => it === widen.toLowerCase()) ?? 'patch') : version,
      ...(pullRequest && isMapping(git) && isMapping(release.via)
        ? { via: { ...release.via, git: { ...git, pullRequest: pullRequestOf(pullRequest) } } }
        : {}),
    },
  };
}

function pullRequestOf(provider: string | true): Mapping {
  return provider === true ? {} : { provider };
}
