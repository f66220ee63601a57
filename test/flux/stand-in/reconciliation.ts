import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { conditionOf, REQUESTED } from '../objects.js';
import type { StandIn } from '../stand-in.js';

/** The delay before what has failed, or waits for a dependency, is reconciled again. */
export const REQUEUE_MS = 1000;

/** What a source offers: files, an index of charts, one chart, or the reason why it has none. */
export interface Artifact {
  revision: string;
  folder?: string;
  index?: { url: string; entries: Record<string, { version: string; urls: string[] }[]> };
  chart?: { name: string; version: string; url: string; digest?: string };
  error?: string;
}

export function keyOf({ kind, namespace, name }) {
  return `${kind}/${namespace}/${name}`;
}

/** One reconciliation of one object. Its status is changed here, and reaches the cluster by `patch`. */
export class Reconciliation {
  readonly key: string;
  readonly metadata;
  readonly spec;
  readonly status;

  constructor(
    readonly flux: StandIn,
    readonly object,
  ) {
    this.key = keyOf({ kind: object.kind, ...object.metadata });
    this.metadata = object.metadata;
    this.spec = object.spec;
    this.status = object.status ??= {};
  }

  get sandbox() {
    return this.flux.sandbox;
  }

  read({ kind, name, namespace = this.metadata.namespace }) {
    return this.flux.read(keyOf({ kind, namespace, name }), this.key);
  }

  newFolder() {
    return mkdtemp(join(this.sandbox.folder, 'flux-'));
  }

  condition(type: string) {
    return conditionOf(this.object, type);
  }

  /** Reconciling and Stalled exclude each other. A transition's time has whole seconds. */
  mark(type: string, status: string, reason: string, message: string) {
    const old = this.condition(type);
    const isSame = old?.status === status && old.reason === reason && old.message === message;
    const lastTransitionTime = isSame ? old.lastTransitionTime : new Date().toISOString().replace(/\.\d+/, '');
    this.unmark(type, { Reconciling: 'Stalled', Stalled: 'Reconciling' }[type]);
    const observedGeneration = this.metadata.generation;
    this.status.conditions.push({ type, status, reason, message, lastTransitionTime, observedGeneration });
  }

  unmark(...types: string[]) {
    this.status.conditions = (this.status.conditions ?? []).filter(({ type }) => !types.includes(type));
  }

  /** As Flux's patch helper does, it writes the conditions first, and then the rest. */
  async patch() {
    const { kind } = this.object;
    const key = `${this.metadata.namespace}/${this.metadata.name}`;
    if (kind === 'HelmRelease')
      await this.sandbox.patch(kind, key, { status: { conditions: this.status.conditions } }, 'status');
    await this.sandbox.patch(kind, key, { status: this.status }, 'status');
  }

  finish({ isObserved }) {
    this.status.lastHandledReconcileAt = this.metadata.annotations?.[REQUESTED];
    if (isObserved) this.status.observedGeneration = this.metadata.generation;
    return this.patch();
  }
}
