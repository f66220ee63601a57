import * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { LIMITS } from '../limits.js';
import type { Step } from '../model.js';
import { STEP_KINDS } from '../steps/index.js';
import type { StepKinds } from '../steps/kind.js';
import { quote } from '../validation.js';
import { hooks } from './actions.js';
import { choice, duration, type Field } from './fields.js';
import { follow } from './follow.js';
import { health } from './health.js';
import { type Metadata, metadataOf } from './metadata.js';
import { context, stepName, taskQueue, versionField } from './names.js';
import { notify } from './notify.js';
import { freezes, windows } from './schedule.js';
import { silences } from './silence.js';
import { block, exactlyOne, list } from './structure.js';

export const API_VERSION = 'tidegate/v1';
export const KIND = 'UpgradePlan';

const name = stepName.describe('Identifies the step in status, in controls and across edits.');

/** The keys of every kind of step. */
const common = {
  windows: windows.describe("Windows that must be open as well as the plan's."),
  health: health.describe("Health settings for this step, merged over the plan's."),
  delay: duration.prefault('0s').describe('How long to pause after each unit has recovered.'),
  approval: choice('never', 'once', 'each')
    .prefault('never')
    .describe('Whether to wait for `tidegate approve`: once for the step, or for each unit.'),
  before: hooks.optional().describe('Runs before each unit.'),
  after: hooks.optional().describe('Runs after each unit has recovered.'),
  finally: hooks.optional().describe('Runs at the end of each unit that reached `before`, even after a failure.'),
  silence: silences.optional().describe("Silences that replace the plan's (`[]` for none)."),
};

/** A step as the schema reads it: the common keys, and its settings under the name of its kind. */
export type WrittenStep = z.output<z.ZodObject<typeof common>> & { name: string } & Partial<
    Record<Step['kind'], unknown>
  >;

export function stepSchemaOf(kinds: StepKinds): Field<WrittenStep> {
  const names = Object.keys(kinds) as Step['kind'][];
  const settings = Object.fromEntries(
    names.map((kind) => [kind, kinds[kind].schema.optional().describe(kinds[kind].description)]),
  ) as Record<Step['kind'], z.ZodOptional<Field<unknown>>>;
  return block({ name, ...settings, ...common }, (keys) => exactlyOne(keys, ...names));
}

export const item = versionField('text', (text) => {
  if (/^[\w.+*-]{1,63}$/.test(text)) return text;
  throw new UsageError(`${quote(text)} cannot be part of a step's name. Use up to 63 letters, digits and "-_.+*".`);
});

function steps<T>(entry: Field<T>): Field<T[]> {
  return list(entry, LIMITS.steps).min(1, 'there are no steps. Add one.');
}

// A group's steps can be checked only once `{{item}}` is filled in, so reading leaves them, and the plan's, for later.

export function groupOf<T>(entry: Field<T>): Field<{ name: string; for: string[]; steps: T[] }> {
  return block({
    name: stepName.describe("The first part of its steps' names, which are `GROUP/ITEM/STEP`."),
    for: list(item, LIMITS.steps)
      .min(1, 'this lists no item. Add one.')
      .describe('The values for `{{item}}` in the steps.'),
    steps: steps(entry).describe('The steps to run for each item, in order.'),
  }).meta({ id: 'group' });
}

export interface WrittenPlan {
  metadata: Metadata;
  spec: {
    context?: string;
    taskQueue?: string;
    windows?: z.output<typeof windows>;
    freezes?: z.output<typeof freezes>;
    health?: z.output<typeof health>;
    notify?: z.output<typeof notify>;
    follow?: z.output<typeof follow>;
    silence?: z.output<typeof silences>;
  };
}

export function documentOf<T>(entry: Field<T>): Field<WrittenPlan> {
  return block({
    apiVersion: choice(API_VERSION).describe('The version of the plan format.'),
    kind: choice(KIND).describe('The kind of document.'),
    metadata: metadataOf('plan'),
    spec: block({
      context: context
        .optional()
        .describe(
          'The kubeconfig context on the worker. Default: its current context, or the cluster that it runs in.',
        ),
      taskQueue: taskQueue.optional().describe('The only Temporal task queue on which the plan may run.'),
      windows: windows.describe('The times in which work may start. Default: any time.'),
      freezes: freezes.describe('The periods in which no work may start, whatever the windows say.'),
      health: health.describe('What must be healthy before and after each unit.'),
      steps: steps(entry).describe('The steps, which run in order.'),
      notify: notify.describe('Where to send notifications.'),
      silence: silences.optional().describe('Alertmanager silences to hold during each unit.'),
      follow: follow
        .optional()
        .describe('Keeps the plan running after its last step, to apply new versions and watch for drift.'),
    }).describe('What to do, and when.'),
  });
}

/** The whole format as JSON Schema, for editors and for the reference. */
export function planJsonSchema(): z.core.JSONSchema.JSONSchema {
  const step = stepSchemaOf(STEP_KINDS).meta({ id: 'step' });
  const whole = documentOf(z.union([step, groupOf(step)])).meta({ title: 'Tidegate plan' });
  return z.toJSONSchema(whole, { io: 'input', target: 'draft-7' });
}
