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
/** An ArtifactGenerator has this in place of `spec.suspend`. */
const RECONCILE = 'source.extensions.fluxcd.io/reconcile';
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

export function suspensionOf(
  kind: string,
  raw: KubeObject & { spec?: { suspend?: boolean } },
): Pick<Suspendable, 'isSuspended' | 'note'> {
  if (hasSuspendField(kind)) {
    const isSuspended = raw.spec?.suspend === true;
    return { isSuspended, note: noteOf(raw, isSuspended, (since) => wasSuspendedAnew(raw, since)) };
  }
  const isSuspended = raw.metadata?.annotations?.[RECONCILE]?.toLowerCase() === 'disabled';
  return { isSuspended, note: noteOf(raw, isSuspended) };
}

function hasSuspendField(kind: string): boolean {
  return kind !== 'ArtifactGenerator';
}

function noteOf(
  raw: KubeObject,
  isSuspended: boolean,
  isAnew?: (since: number) => boolean,
): SuspensionNote | undefined {
  const annotations = raw.metadata?.annotations ?? {};
  const message = annotations[MESSAGE] || undefined;
  const [generation, digest] = annotations[RECORD]?.split('/') ?? [];
  const isOurs = message !== undefined && digest === digestOf(message);
  const by = isOurs ? annotations[AUTHOR] : annotations[OPERATOR_AUTHOR];
  if (message === undefined && (by === undefined || !isSuspended)) return undefined;
  const isStale = !isSuspended || (isOurs && isAnew?.(Number(generation)) === true);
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
  await api.patch(object.resource, object, patchOf(object, true, annotations));
}

export async function resume(api: Api, object: Suspendable): Promise<void> {
  const annotations = { ...NO_NOTE, [OPERATOR_AUTHOR]: null };
  await api.patch(object.resource, object, patchOf(object, null, annotations));
}

function patchOf({ resource }: Suspendable, suspend: true | null, annotations: object): object {
  if (hasSuspendField(resource.kind)) return { metadata: { annotations }, spec: { suspend } };
  return { metadata: { annotations: { ...annotations, [RECONCILE]: suspend && 'disabled' } } };
}
