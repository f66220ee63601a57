import { digestOf, valueAt } from '../../plan/json.js';
import type { Api } from '../kubernetes/api.js';
import type { KubeObject, Resource } from '../kubernetes/resources.js';

const MESSAGE = 'suspend.toolkit.fluxcd.io/message';
const AUTHOR = 'tidegate.io/suspended-by';
const TIME = 'tidegate.io/suspended-at';
/** `GENERATION/DIGEST`: the suspension and the message that the author and time belong to. */
const RECORD = 'tidegate.io/suspended-record';
/** Written by Flux Operator's web UI. */
const OPERATOR_AUTHOR = 'fluxcd.controlplane.io/suspendedBy';
const NO_NOTE = { [MESSAGE]: null, [AUTHOR]: null, [TIME]: null, [RECORD]: null };

/** What suspending needs of one of Flux's objects. */
interface Suspendable {
  resource: Resource;
  namespace: string;
  name: string;
  generation: number;
  isSuspended: boolean;
  note?: SuspensionNote;
}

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
  const [generation, digest] = annotations[RECORD]?.split('/') ?? [];
  const isOurs = message !== undefined && digest === digestOf(message);
  const by = isOurs ? annotations[AUTHOR] : annotations[OPERATOR_AUTHOR];
  if (message === undefined && (by === undefined || !isSuspended)) return undefined;
  const isStale = !isSuspended || (isOurs && wasSuspendedAnew(raw, Number(generation)));
  return { message, by, since: isOurs ? annotations[TIME] : undefined, isStale };
}

/** Another tool's resume and suspend leave the message, but take two generations, and the flag's ownership. */
function wasSuspendedAnew({ metadata }: KubeObject, since: number): boolean {
  const { generation = 0, managedFields = [] } = metadata ?? {};
  const isOurFlag = managedFields.some(
    ({ manager, fieldsV1 }) => manager === 'tidegate' && valueAt(fieldsV1, ['f:spec', 'f:suspend']) !== undefined,
  );
  return !isOurFlag && generation >= since + 2;
}

/** One patch, so that flag and note are never seen apart. Without a message, a suspension that stands keeps its own. */
export async function suspend(api: Api, object: Suspendable, { message, by }: Partial<SuspensionNote>): Promise<void> {
  const record = `${object.generation + (object.isSuspended ? 0 : 1)}/${digestOf(message ?? '')}`;
  const note = { [MESSAGE]: message, [AUTHOR]: by ?? null, [TIME]: new Date().toISOString(), [RECORD]: record };
  const withoutMessage = object.isSuspended && !object.note?.isStale ? {} : NO_NOTE;
  const annotations = message === undefined ? withoutMessage : note;
  await api.patch(object.resource, object, { metadata: { annotations }, spec: { suspend: true } });
}

export async function resume(api: Api, object: Suspendable): Promise<void> {
  const annotations = { ...NO_NOTE, [OPERATOR_AUTHOR]: null };
  await api.patch(object.resource, object, { metadata: { annotations }, spec: { suspend: null } });
}
