import * as z from 'zod';
import { isFleetDocument } from '../protocol/fleet.js';
import { HOOK_POINTS } from '../protocol/hooks.js';
import { tooLarge, unrollSteps } from './groups.js';
import { digestOf, isDeeperThan, isMapping, sizeOf, valueAt } from './json.js';
import { LIMITS } from './limits.js';
import type { Health, Hooks, Plan, Schedule, Step, Window } from './model.js';
import { findNeverOpen } from './never-open.js';
import { checkPlaceholders } from './placeholders.js';
import { check } from './schema/check.js';
import { API_VERSION, documentOf, KIND, stepSchemaOf, type WrittenPlan, type WrittenStep } from './schema/document.js';
import type { Field } from './schema/fields.js';
import { findUnfollowedAges } from './schema/follow.js';
import type { HealthSettings } from './schema/health.js';
import { splitFreezes, windows as windowsSchema } from './schema/schedule.js';
import { findSharedSteps } from './schema/via.js';
import { STEP_KINDS } from './steps/index.js';
import { type StepKinds, untimed } from './steps/kind.js';
import { distinct, InvalidDocument, quote, type ValidationIssue } from './validation.js';

const DEFAULT_HEALTH: Health = {
  strategy: 'affected',
  stableForMs: 30_000,
  timeoutMs: 30 * 60_000,
  ignore: [],
  checks: [],
};

const outline = documentOf(z.unknown());

/** Reads a plan from plain JSON. Throws InvalidDocument, a UsageError, with everything that is wrong. */
export const readPlan = planReader(STEP_KINDS);

/** `readPlan` for these kinds of step. */
export function planReader(kinds: StepKinds): (document: unknown) => Plan {
  const stepSchema = stepSchemaOf(kinds);
  return (document) => readDocument(document, kinds, stepSchema);
}

function readDocument(document: unknown, kinds: StepKinds, stepSchema: Field<WrittenStep>): Plan {
  refuseOutright(document);
  const issues: ValidationIssue[] = [];
  const written = check(outline, document, [], issues);
  const [health, silence] = ['health', 'silence'].map((key) => valueAt(document, ['spec', key]));
  checkPlaceholders({ health, silence }, ['spec'], issues, kinds);

  const unrolled = unrollSteps(document, issues, Object.keys(kinds));
  const placed = unrolled.flatMap(({ written: entry, path, prefix }) => {
    const read = check(stepSchema, checkPlaceholders(entry, path, issues, kinds), path, issues);
    return read && written ? [{ step: toStep({ ...read, name: prefix + read.name }, written.spec, kinds), path }] : [];
  });
  const steps = placed.map(({ step }) => step);
  issues.push(...findUnfollowedAges(placed, written?.spec.follow !== undefined));
  issues.push(...findSharedSteps(placed));
  const stepWindows = unrolled.map(({ written: entry, path }) => ({
    windows: windowsOf(entry),
    path: [...path, 'windows'],
  }));
  issues.push(...findNeverOpen(windowsOf(valueAt(document, ['spec'])), stepWindows));
  if (!written || issues.length > 0) throw new InvalidDocument(distinct(issues));

  const { follow, notify, context, taskQueue } = written.spec;
  const meaning = {
    ...written.metadata,
    notify,
    context,
    taskQueue,
    schedule: scheduleOf(written.spec),
    follow,
    steps,
  };
  if (sizeOf(meaning) > LIMITS.planBytes) throw tooLarge();
  // Through JSON, so that the plan is the same here as after a trip through Temporal.
  return JSON.parse(JSON.stringify({ ...meaning, digest: digestOf(meaning) })) as Plan;
}

/** Documents for which a list of errors would be no help, or too much work. */
function refuseOutright(document: unknown): void {
  function refuse(message: string): never {
    throw new InvalidDocument([{ path: [], message }]);
  }
  if (!isMapping(document)) {
    const found = typeof document === 'string' ? 'text' : quote(document);
    refuse(
      `this is ${found}, not a plan. A plan is a mapping with "apiVersion: ${API_VERSION}", "kind: ${KIND}", metadata and spec.`,
    );
  }
  if (isDeeperThan(document, LIMITS.nesting))
    refuse(`the plan is nested more than ${LIMITS.nesting} levels deep. Flatten it.`);
  if (sizeOf(document) > LIMITS.planBytes) throw tooLarge();
  if (isFleetDocument(document)) refuse("this is a fleet, and one cluster's plan is needed here. Give an UpgradePlan.");
  if (typeof document.apiVersion === 'string' && document.apiVersion.startsWith('upgrade.cattle.io/')) {
    refuse('this is a system-upgrade-controller Plan. Convert it with "tidegate import".');
  }
}

/** Read apart from the rest, so that a mistake elsewhere does not hide that they never open. */
function windowsOf(owner: unknown): Window[] {
  return windowsSchema.safeParse(valueAt(owner, ['windows'])).data ?? [];
}

function toStep({ windows, health, delay, ...rest }: WrittenStep, spec: WrittenPlan['spec'], kinds: StepKinds): Step {
  // The schema lets a step through with exactly one kind.
  const kind = (Object.keys(kinds) as Step['kind'][]).find((name) => rest[name] !== undefined) as Step['kind'];
  // Steps are compared as JSON with those that earlier releases stored, so the order of the keys must not change.
  const { [kind]: settings, ...common } = rest;
  const onlyWatches = kinds[kind].onlyWatches && !HOOK_POINTS.some((point) => rest[point]);
  const silence = rest.silence ?? spec.silence;
  const step = {
    ...common,
    silence: onlyWatches || !silence?.length ? undefined : silence,
    schedule: scheduleOf(onlyWatches && !windows ? {} : spec, windows),
    health: layHealth(layHealth(DEFAULT_HEALTH, spec.health), health),
    delayMs: delay,
    kind,
    [kind]: settings,
  } as unknown as Step;
  const hooks = Object.fromEntries(HOOK_POINTS.map((point) => [point, untimedHooks(step[point])]));
  return { ...step, targetDigest: digestOf({ ...hooks, ...kinds[step.kind].target(step) }) };
}

function untimedHooks(hooks: Hooks | undefined): unknown {
  return Array.isArray(hooks) ? hooks.map(untimed) : untimed(hooks);
}

function scheduleOf({ windows = [], freezes = [] }: WrittenPlan['spec'], stepWindows: Window[] = []): Schedule {
  return { windowSets: [windows, stepWindows].filter((set) => set.length > 0), ...splitFreezes(freezes) };
}

function layHealth(base: Health, over: HealthSettings): Health {
  return {
    strategy: over?.strategy ?? base.strategy,
    stableForMs: over?.stableFor ?? base.stableForMs,
    timeoutMs: over?.timeout ?? base.timeoutMs,
    ignore: [...new Set([...base.ignore, ...(over?.ignore ?? [])])],
    checks: [...base.checks, ...(over?.checks ?? [])],
  };
}
