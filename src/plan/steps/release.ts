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
  namespace: namespace.optional().describe("Default: the release's."),
  valuesKey: matching('key', /^[-\w.]{1,253}$/, 'Use letters, digits, "-", "_" and ".".')
    .prefault('values.yaml')
    .describe('The key in its data.'),
  targetPath: text.optional().describe('Sets this one path, as `--set` does, instead of reading YAML.'),
  optional: flag.prefault(false).describe('Goes on if the object or the key is missing.'),
}).meta({ id: 'source' });

const versionValues = block(
  {
    versions: versionRange.describe('The chart versions that get these values.'),
    valuesFiles: optionalList(text).describe("As the release's own."),
    valuesFrom: optionalList(valuesSource).describe("As the release's own."),
    values: anyMapping.optional().describe('Laid over those two, and all three over all other values.'),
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
    renamedFrom: chartName.optional().describe("The chart's earlier name, which the release may still be of."),
    version: versionRange.describe("The target, in Helm's range grammar: the newest match when the step begins."),
    digest: digest.optional().describe('With an exact `version`: its digest. A chart with another halts the step.'),
    path: hopPath
      .prefault('every-version')
      .describe('Which versions to land on. A list of ranges names required stops.'),
    stopsBy: choice('chart', 'app')
      .optional()
      .describe('Which version the stops are matched against. Default: `chart`.'),
    exclude: optionalList(versionRange).describe('Chart versions never to land on.'),
    finishMinor: flag.prefault(false).describe('Goes to the newest patch of the current minor first.'),
    acceptMissingMinors: either(flag, list(minor))
      .prefault(false)
      .describe('Minors that may be absent from the repository; `true` for any.'),
    pinned: pinned.describe('Exactly these hops. `tidegate pin` writes them.'),
    pinnedFrom: exactVersion
      .optional()
      .describe('The version that `pinned` leads from, unless it is for an install. An older release halts.'),
    verify: verify.optional().describe('Takes only charts that are signed with this key.'),
    credentials: credentials('`username` and `password`, or `token`, or `.dockerconfigjson`'),
    plainHttp: flag.prefault(false).describe('Speaks HTTP to an OCI registry.'),
    install: flag.prefault(false).describe('Installs a release that does not exist, instead of halting.'),
    crds: choice('skip', 'apply')
      .prefault('skip')
      .describe("Whether to apply the chart's `crds/` before each hop. Helm does not."),
    accept: optionalList(releaseObject).describe(
      'Objects whose hazards do not stop the step, as `KIND/NAME` or `KIND/NAMESPACE/NAME`.',
    ),
    recreate: optionalList(releaseObject).describe(
      'Objects to delete just before a hop that changes an immutable field of theirs.',
    ),
    forceConflicts: flag.optional().describe('Overwrites fields that another field manager has set.'),
    wait: flag.optional().describe("With `false`, Helm does not wait, and Tidegate's own readiness alone decides."),
    postRenderer: command.optional().describe("A command that is Helm's post-renderer. `preview` runs it too."),
    test: flag.prefault(false).describe('Runs `helm test` after each hop.'),
    timeout: timeLimit.prefault('10m').describe('For each hop; then the run halts.'),
    onFailure: choice('halt', 'rollback')
      .prefault('halt')
      .describe('`rollback` returns to the last good revision, then halts.'),
    resetValues: flag.prefault(false).describe("Drops the release's own values, instead of laying these over them."),
    valuesFiles: optionalList(text).describe("Files on the worker, relative to the plan's file. Later ones win."),
    valuesFrom: optionalList(valuesSource).describe(
      'Values in the cluster, laid over `valuesFiles`. They never reach Temporal.',
    ),
    values: anyMapping
      .optional()
      .describe('Laid over `valuesFrom`, and read as Helm reads YAML. They are stored in Temporal.'),
    versionValues: optionalList(versionValues).describe('Values for some hops only.'),
    applyValues: flag.optional().describe('Applies changed values also when there is no hop to take.'),
    via,
    drift: choice('off', 'warn', 'correct')
      .optional()
      .describe('With `follow`: what to do when objects differ from the manifest. Default: `warn`.'),
    driftIgnore: optionalList(driftIgnore).describe('Differences that are not drift.'),
    minimumAge: duration
      .optional()
      .describe('With `follow`: holds back a version for this long after it is first seen.'),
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
  description: 'Upgrades a Helm release, one unit for each chart version. Instead of `nodes`.',
  target: ({ release: { drift, driftIgnore, minimumAgeMs, ...rest } }) => ({ ...untimed(rest) }),
  placeholderIssue: (name) => (name === 'node' ? '{{node}} has no value in a release step. Remove it.' : undefined),
  actions: ({ release: { postRenderer: argv, timeoutMs } }) => (argv ? [{ kind: 'command', argv, timeoutMs }] : []),
  secrets: ({ release: { via } }) => [via?.git.credentials ?? [], via?.git.pullRequest?.credentials ?? []].flat(),
};
