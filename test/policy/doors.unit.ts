// A feature that forgets the policy fails here.
import { expect, test } from '@jest/globals';
import { readdirSync, readFileSync } from 'node:fs';
import { runCommand } from '../../src/activities/commands.js';
import { createActivities, createDependencies } from '../../src/activities/index.js';
import { jobRequestOf } from '../../src/activities/jobs.js';
import { readPlan } from '../../src/plan/read.js';
import { NODES, planOf, RELEASE } from '../plan/plans.js';
import { policyOf } from './policies.js';

const ref = { plan: 'a', run: 'r', cluster: 'c' };
const depsWith = (spec) =>
  createDependencies({ env: { KUBECONFIG: '/dev/null' }, home: '/dev/null', policy: policyOf(spec) });
const stepOf = (step) => readPlan(planOf('a', { steps: [{ name: 'a', ...step }] })).steps[0];
const messageOf = (activity, input) => activity(input).then(String, ({ message }) => message);

/** They serve no one step. Each is judged where it acts, or does not act. */
const UNGUARDED = [
  ...['readPlan', 'checkPlan', 'judgeGate', 'followPlan', 'handOverNotices', 'deliverNotice'],
  ...['readFleet', 'resolveTargets', 'runOperations', 'observeFleet', 'precheckWave'],
];

test("every other activity is refused by a policy that lacks its step's kind", async () => {
  const activities = Object.entries(createActivities(depsWith({}))).filter(([name]) => !UNGUARDED.includes(name));
  const unit = { ref, step: stepOf({ wait: '1s', silence: [{ url: 'http://a.test', matchers: ['a="b"'] }] }) };
  expect(activities.length).toBeGreaterThan(40);
  for (const [name, activity] of activities.filter(([name]) => name !== 'expireSilences'))
    expect([name, await messageOf(activity, { ...unit, unit })]).toEqual([name, expect.stringContaining('spec.steps')]);
});

test('a kind is judged by the activity, and not by what its input claims', async () => {
  const step = { ...stepOf({ nodes: NODES }), kind: 'wait' };
  const { drainNode, runOnce, requestUpgrade } = createActivities(depsWith({ steps: ['wait', 'nodePool', 'run'] }));
  expect(await messageOf(drainNode, { unit: { ref, step } })).toContain('add "nodes" to spec.steps');
  expect(await messageOf(runOnce, { ref, step })).toContain('not given a step of the kind that it serves');
  const eks = { cluster: 'a', region: 'eu-west-1' };
  const forged = { ref, step: stepOf({ controlPlane: { version: '1.34', eks } }) };
  const decoy = { ref, step: stepOf({ nodePool: { selector: 'a', version: '1.34', command: ['true'] } }) };
  expect(await messageOf(requestUpgrade, { ...forged, unit: decoy })).toContain('add "controlPlane" to spec.steps');
});

test("a unit's version cannot change the image or the command that was allowed", async () => {
  const step = stepOf({ nodes: NODES });
  const argv = ['sh', '-c', 'echo {{version}}'];
  const jobs = [{ image: 'rancher/k3s-upgrade:v1.34.*', namespace: 'kube-system', privileged: true }];
  const deps = depsWith({ jobs, commands: [argv] });
  const unitAt = (version) => ({
    ref,
    step,
    unit: 'node/a',
    ticket: '1',
    pin: { version },
    node: { name: 'a', uid: 'u' },
  });
  const jobAt = (version) => () =>
    jobRequestOf(deps, unitAt(version), { ...step.nodes.upgrade, purpose: 'upgrade' }, { name: 'a', labels: {} });

  expect(jobAt('v1.34.3+k3s1')).not.toThrow();
  expect(jobAt('v1.20.0')).toThrow('k3s-upgrade:v1.20.0');
  expect(jobAt('v1.34.3@sha256:0')).toThrow('must be one word');
  const request = {
    unit: unitAt('1'),
    purpose: 'after',
    argv,
    timeoutMs: 1,
    variables: { TIDEGATE_VERSION: '1; true' },
  };
  await expect(runCommand({ ...deps, home: '/nonexistent' }, request)).rejects.toThrow('must be one word');
});

test('an activity that serves no single node is judged by the nodes and releases that it names', async () => {
  const spec = { steps: ['nodes'], nodes: [{ selector: 'pool=a', karpenter: true }] };
  const { holdDrift, precheckWave } = createActivities(depsWith(spec));
  const step = stepOf({ nodes: { selector: 'pool=a', version: '1.34', replace: 'karpenter' } });
  expect(await messageOf(holdDrift, { unit: { ref }, selectors: ['pool=a'] })).toContain('not given a step');
  expect(await messageOf(holdDrift, { unit: { ref, step }, selectors: [''] })).toContain(
    'upgrading all nodes by Karpenter',
  );
  const releases = [{ step: stepOf({ release: RELEASE }) }];
  expect(await messageOf(precheckWave, { ref, step, releases })).toContain('spec.releases');
});

/** Each way out of the worker, and the only files of its code that may use it. Add to these only with a `policy.require`. */
const DOORS: [RegExp, string[]][] = [
  // A forge's requests stay on the host that `gitUses` names. OIDC and downloads are not of a plan's choosing.
  [
    /new HttpClient\(/,
    ['forges/identify', 'forges/session', 'http/client', 'kubernetes/auth/oidc', 'programs/download'].map(
      (file) => `adapters/${file}`,
    ),
  ],
  [/new (Clusters|ChartRepositories|Calendars)\(/, ['activities/index', 'preview/schedule']],
  [
    /\bUNRESTRICTED\b/,
    [
      'adapters/calendars/calendars',
      'adapters/charts/repositories',
      'adapters/kubernetes/clusters',
      'adapters/policy',
      'preview/simulated-cluster',
    ],
  ],
  [/\bwithBranch\(/, ['activities/gitops/repository']],
  [/\bjobManifest\(/, ['activities/jobs']],
  [/\bnew Eks\(/, ['activities/providers/eks']],
  [
    /import .*\brunOnce\b/,
    ['activities/commands', 'activities/health/checks', 'activities/release/release-lock', 'adapters/helm/helm'],
  ],
  [/await fetch\((?!\))/, []],
];

test.each(DOORS)('%s is used only where the policy is asked', (door, files) => {
  const sources = ['activities', 'adapters', 'preview', 'worker'].flatMap((folder) =>
    readdirSync(`src/${folder}`, { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`),
  );
  const users = sources.filter((file) => file.endsWith('.ts') && door.test(readFileSync(`src/${file}`, 'utf8')));
  expect(users.map((file) => file.slice(0, -3)).sort()).toEqual(files);
});
