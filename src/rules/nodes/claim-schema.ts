import { z } from 'zod';
import type { Succession } from '../../protocol/steps/nodes.js';

// The claim annotation. Its field names are stored on Nodes.

const upgradeSchema = z.object({
  /** The step and version that it was for; empty once the node has been skipped. */
  target: z.string(),
  run: z.string(),
  /** The attempt id. */
  ticket: z.string(),
  /** When it began, in epoch milliseconds, and the node's boot id and last heartbeat then. */
  at: z.number(),
  bootId: z.string(),
  heartbeat: z.string(),
  /** The worker id, for a command: that worker's records tell whether it has started. */
  launcher: z.string().optional(),
  /** An earlier attempt had already left the node unverified. */
  again: z.boolean().optional(),
  /** How its command or Job ended, set when verification has been given up. */
  ended: z.enum(['succeeded', 'failed']).optional(),
  verified: z.boolean().optional(),
});

export const successionSchema: z.ZodType<Succession> = z.object({
  after: z.number(),
  known: z.array(z.string()),
  run: z.string(),
  selector: z.string(),
  target: z.string(),
  version: z.string().optional(),
  isControlPlane: z.boolean(),
  isOptional: z.boolean().optional(),
});

export const hostedSchema = z.array(
  z.object({
    key: z.string(),
    foreignApi: z.string().optional(),
    ready: z.number(),
    here: z.number(),
    group: z.string().optional(),
  }),
);

export const claimSchema = z.object({
  plan: z.string(),
  step: z.string(),
  run: z.string(),
  /** The attempt id. */
  ticket: z.string(),
  /** The run id of the unit's workflow, by which a claim is proved dead. */
  execution: z.string().optional(),
  /** The drain order, set with the cordon: a resourceVersion that orders concurrent drains alike for every worker. */
  turn: z.number().optional(),
  /** The cordon is ours to lift. */
  cordoned: z.boolean().optional(),
  /** The scale-down annotations that we set, with the values that they had. */
  shields: z.record(z.string(), z.string().nullable()),
  hosted: hostedSchema,
  upgrade: upgradeSchema.optional(),
  /** For a node that is being replaced. */
  succession: successionSchema.optional(),
  /** The node whose place this one has taken, and whose claim this was. */
  replaces: z.string().optional(),
  /** Its unit has ended and left the node unverified or not recovered: it is in flight no more. */
  halted: z.boolean().optional(),
});

/** A unit's hold on a node and its progress there. It lives on the Node, and outlives workers and releases of ours. */
export type Claim = z.infer<typeof claimSchema>;

export type Upgrade = z.infer<typeof upgradeSchema>;
