import type * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import type { Release, ReleaseStep, ValuesSource } from '../model.js';
import { releaseObject } from '../schema/accept.js';
import { command } from '../schema/actions.js';
import { anyMapping, choice, duration, flag, matching, text, timeLimit } from '../schema/fields.js';
import { driftIgnore } from '../schema/follow.js';
import {
  chartName,
  credentials,
  hopPath,
  namespace,
  objectName,
  url,
  versionField,
  versionRange,
} from '../schema/names.js';
import { digest, exactVersion, pinned, pinnedIssue } from '../schema/pinned.js';
import { block, either, exactlyOne, list, optionalList } from '../schema/structure.js';
import { judgeVia, via } from '../schema/via.js';
import { quote } from '../validation.js';
import { isExact } from '../version-range.js';
import { type StepKind, untimed } from './kind.js';

const minor = versionField('minor', (value) => {
  if (/^v?\d+\.\d+$/.test(value)) return value.replace('v', '');
  throw new UsageError(`${quote(value)} is not a minor version. Write it as 1.12.`);
});

const valuesSource = block({
  kind: choice('Secret', 'ConfigMap').describe('What holds the values.'),
  name: objectName.describe('Its name.'),
  namespace: namespace.optional().describe("Its namespace. Default: the release's."),
  valuesKey: matching('key', /^[-\w.]{1,253}$/, 'Use letters, digits, "-", "_" and ".".')
    .prefault('values.yaml')
    .describe('The key in its data.'),
  targetPath: text.optional().describe('Sets this one path, as `--set` does, instead of reading YAML.'),
  optional: flag.prefault(false).describe('Goes on if the object or the key is missing.'),
}).meta({ id: 'source' });

const versionValues = block(
  {
    versions: versionRange.describe('The chart versions that get these values.'),
    valuesFiles: optionalList(text).describe('Values files for these versions.'),
    valuesFrom: optionalList(valuesSource).describe('Secrets and ConfigMaps for these versions.'),
    values: anyMapping.optional().describe('Inline values for these versions.'),
  },
  ({ has, complain }) => {
    if (!has('values') && !has('valuesFiles') && !has('valuesFrom'))
      complain('this needs values, valuesFiles or valuesFrom. Add one of them.');
  },
);

const verify = block(
  {
    keyring: text.optional().describe("A binary PGP keyring on the worker, for Helm's provenance files."),
    cosignKey: text.optional().describe('A cosign public key on the worker, for a chart in a registry.'),
  },
  (keys) => exactlyOne(keys, 'keyring', 'cosignKey'),
);

export const release = block(
  {
    name: matching(
      'name',
      /^[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$/,
      'Helm allows up to 53 lower-case letters, digits, "-" and ".".',
    ).describe("The Helm release's name."),
    namespace: namespace.prefault('default').describe("The release's namespace."),
    repository: url('https', 'http', 'oci').describe('A chart repository, or an `oci://` path without the chart.'),
    chart: chartName.describe("The chart's name."),
    renamedFrom: chartName.optional().describe("The chart's earlier name, if the release was installed under that."),
    version: versionRange.describe('A Helm version range, whose newest match is the target.'),
    digest: digest.optional().describe('The digest that the chart of an exact `version` must have.'),
    path: hopPath
      .prefault('every-version')
      .describe('Which versions to install on the way, or a list of required stops.'),
    stopsBy: choice('chart', 'app')
      .optional()
      .describe('Which version the stops are matched against. Default: `chart`.'),
    exclude: optionalList(versionRange).describe('Chart versions never to install.'),
    finishMinor: flag.prefault(false).describe('Goes to the newest patch of the current minor first.'),
    acceptMissingMinors: either(flag, list(minor))
      .prefault(false)
      .describe('Minors that may be missing from the repository (`true` for any).'),
    pinned: pinned.describe('The exact hops to take, as `tidegate pin` writes them.'),
    pinnedFrom: exactVersion.optional().describe('The oldest deployed version from which the `pinned` hops may start.'),
    verify: verify.optional().describe('Takes only charts that are signed with this key.'),
    credentials: credentials('`username` and `password`, or `token`, or `.dockerconfigjson`'),
    plainHttp: flag.prefault(false).describe('Uses plain HTTP for an OCI registry.'),
    install: flag.prefault(false).describe('Installs a release that does not exist, instead of halting.'),
    crds: choice('skip', 'apply')
      .prefault('skip')
      .describe("Whether to apply the chart's `crds/`, which Helm never upgrades, before each hop."),
    accept: optionalList(releaseObject).describe(
      'Objects for which the preflight must not block the step, as `KIND/NAME` or `KIND/NAMESPACE/NAME`.',
    ),
    recreate: optionalList(releaseObject).describe(
      'Objects to delete just before a hop that changes an immutable field of theirs.',
    ),
    forceConflicts: flag.optional().describe('Overwrites fields that another field manager has set.'),
    wait: flag
      .optional()
      .describe('Whether Helm waits for the release before Tidegate checks its readiness. Default: `true`.'),
    postRenderer: command.optional().describe("A command to use as Helm's post-renderer."),
    test: flag.prefault(false).describe('Runs `helm test` after each hop.'),
    timeout: timeLimit.prefault('10m').describe("Helm's `--timeout` for each hop."),
    onFailure: choice('halt', 'rollback')
      .prefault('halt')
      .describe('Whether to roll a failed hop back to the last good revision before the run halts.'),
    resetValues: flag
      .prefault(false)
      .describe("Drops the deployed release's values, instead of merging the step's over them."),
    valuesFiles: optionalList(text).describe('Values files on the worker, merged in order.'),
    valuesFrom: optionalList(valuesSource).describe('Values from Secrets and ConfigMaps, merged over `valuesFiles`.'),
    values: anyMapping.optional().describe('Inline values, merged over `valuesFrom`.'),
    versionValues: optionalList(versionValues).describe('Values for some chart versions only, merged over all others.'),
    applyValues: flag.optional().describe('Applies changed values even if the release is at the target already.'),
    via,
    drift: choice('off', 'warn', 'correct')
      .optional()
      .describe('What a plan that follows does when objects differ from the manifest. Default: `warn`.'),
    driftIgnore: optionalList(driftIgnore).describe('Differences that are not drift.'),
    minimumAge: duration.optional().describe('How long a plan that follows waits after it first sees a version.'),
  },
  ({ valid, complain }) => {
    if (valid.stopsBy === 'app' && typeof valid.path === 'string') {
      complain('stopsBy needs stops. Make path a list of ranges, or remove stopsBy.', 'stopsBy');
    }
    if (valid.digest !== undefined && !isExact(valid.version ?? '1.0.0'))
      complain('a digest belongs to one version. Make version exact, or remove digest.', 'digest');
    const issue = pinnedIssue(valid.pinned, valid.version);
    if (issue !== undefined) complain(issue, 'pinned');
    if (valid.renamedFrom !== undefined && valid.renamedFrom === valid.chart)
      complain("this is the chart's own name. Give its earlier one, or remove renamedFrom.", 'renamedFrom');
    if (valid.via) judgeVia(valid.via, valid, complain);
  },
)
  .meta({ id: 'release' })
  .transform(
    ({
      path,
      stopsBy = 'chart',
      exclude = [],
      finishMinor,
      acceptMissingMinors,
      pinned,
      pinnedFrom,
      timeout,
      minimumAge,
      ...rest
    }): Release => ({
      ...rest,
      route: { path, stopsBy, exclude, finishMinor, acceptMissingMinors, pinned, pinnedFrom },
      timeoutMs: timeout,
      minimumAgeMs: minimumAge,
      valuesFiles: rest.valuesFiles ?? [],
      valuesFrom: placed(rest.valuesFrom, rest.namespace) ?? [],
      values: rest.values ?? {},
      versionValues: (rest.versionValues ?? []).map((scope) => ({
        ...scope,
        valuesFrom: placed(scope.valuesFrom, rest.namespace),
        values: scope.values ?? {},
      })),
    }),
  );

function placed(sources: z.output<typeof valuesSource>[] | undefined, home: string): ValuesSource[] | undefined {
  return sources?.map((source) => ({ ...source, namespace: source.namespace ?? home }));
}

export const releaseKind: StepKind<ReleaseStep> = {
  schema: release,
  description: 'Upgrades a Helm release, with a gate before each chart version.',
  target: ({ release: { drift, driftIgnore, minimumAgeMs, ...rest } }) => ({ ...untimed(rest) }),
  placeholderIssue: (name) => (name === 'node' ? '{{node}} has no value in a release step. Remove it.' : undefined),
  actions: ({ release: { postRenderer: argv, timeoutMs } }) => (argv ? [{ kind: 'command', argv, timeoutMs }] : []),
  secrets: ({ release: { via } }) => [via?.git.credentials ?? [], via?.git.pullRequest?.credentials ?? []].flat(),
};
