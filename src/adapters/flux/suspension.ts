import { valueAt } from '../../plan/json.js';
import type { Api } from '../kubernetes/api.js';
import type { KubeObject } from '../kubernetes/resources.js';
import type { FluxObject } from './objects.js';

const MESSAGE = 'suspend.toolkit.fluxcd.io/message';
const AUTHOR = 'tidegate.io/suspended-by';
const TIME = 'tidegate.io/suspended-at';
const GENERATION = 'tidegate.io/suspended-generation';
/** Written by Flux Operator's web UI. */
const OPERATOR_AUTHOR = 'fluxcd.controlplane.io/suspendedBy';
const NO_NOTE = { [MESSAGE]: null, [AUTHOR]: null, [TIME]: null, [GENERATION]: null };

/** Why an object was suspended. */
export interface SuspensionNote {
  message?: string;
  by?: string;
  since?: string;
  /** The suspension that it was written for has been lifted. */
  isStale: boolean;
}

export function suspensionNoteOf(raw: KubeObject, isSuspended: boolean): SuspensionNote | undefined {
  const annotations = raw.metadata?.annotations ?? {};
  const message = annotations[MESSAGE] || undefined;
  const by = annotations[AUTHOR] ?? annotations[OPERATOR_AUTHOR];
  if (message === undefined && (by === undefined || !isSuspended)) return undefined;
  return { message, by, since: annotations[TIME], isStale: !isSuspended || wasSuspendedAnew(raw) };
}

/** Another tool's resume and suspend leave the message, but take two generations, and the flag's ownership. */
function wasSuspendedAnew({ metadata }: KubeObject): boolean {
  const { generation = 0, annotations = {}, managedFields = [] } = metadata ?? {};
  const isOurs = managedFields.some(
    ({ manager, fieldsV1 }) => manager === 'tidegate' && valueAt(fieldsV1, ['f:spec', 'f:suspend']) !== undefined,
  );
  return !isOurs && generation >= Number(annotations[GENERATION]) + 2;
}

/** One patch, so that flag and note are never seen apart. Without a message, a suspension that stands keeps its own. */
export async function suspend(api: Api, object: FluxObject, { message, by }: Partial<SuspensionNote>): Promise<void> {
  const generation = String(object.generation + (object.isSuspended ? 0 : 1));
  const note = { [MESSAGE]: message, [AUTHOR]: by ?? null, [TIME]: new Date().toISOString(), [GENERATION]: generation };
  const withoutMessage = object.isSuspended && !object.note?.isStale ? {} : NO_NOTE;
  const annotations = message === undefined ? withoutMessage : note;
  await api.patch(object.resource, object, { metadata: { annotations }, spec: { suspend: true } });
}

export async function resume(api: Api, object: FluxObject): Promise<void> {
  const annotations = { ...NO_NOTE, [OPERATOR_AUTHOR]: null };
  await api.patch(object.resource, object, { metadata: { annotations }, spec: { suspend: null } });
}
