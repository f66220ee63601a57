import { messageOf, TidegateError } from '../../protocol/errors.js';
import type { ControlPlane } from '../control-plane.js';
import { minorOf, releaseOf } from '../versions.js';

/** One request to upgrade the control plane. */
export interface ControlPlaneEvent {
  /** As it was asked for. */
  version: string;
  /** `no-op`: the control plane runs that minor, or an earlier request is taking it there. */
  event: 'upgrade' | 'no-op' | 'refused';
  /** Why it was refused, or why it failed later. */
  error?: string;
  /** Milliseconds since the epoch. */
  at: number;
}

export interface AcceptedUpgrade {
  event: ControlPlaneEvent;
  /** Resolves when the control plane is ready at the version. */
  done: Promise<void>;
}

/** Takes requests to upgrade the control plane as a cloud provider does: one minor at a time, and one after another. */
export class ControlPlaneUpgrades {
  readonly events: ControlPlaneEvent[] = [];
  /** The releases of the requests that have not ended, oldest first. */
  readonly #pending: string[] = [];
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly controlPlane: Pick<ControlPlane, 'version' | 'upgrade'>) {}

  /** Throws a refusal at once, so it judges by the version that the earlier requests lead to. */
  request(version: string): AcceptedUpgrade {
    const event: ControlPlaneEvent = { version, event: 'refused', at: Date.now() };
    const fail = (error: unknown): never => {
      event.error = messageOf(error);
      throw error;
    };
    this.events.push(event);
    try {
      const from = this.#pending.at(-1) ?? this.controlPlane.version;
      const release = nextRelease(from, version);
      event.event = release ? 'upgrade' : 'no-op';
      return { event, done: this.#enqueue(release ?? from).catch(fail) };
    } catch (error) {
      return fail(error);
    }
  }

  #enqueue(target: string): Promise<void> {
    this.#pending.push(target);
    const done = this.#queue.then(() => this.#reach(target)).finally(() => this.#pending.shift());
    this.#queue = done.catch(() => undefined);
    return done;
  }

  /** Judges again, because an earlier request may have failed. */
  async #reach(target: string): Promise<void> {
    const release = nextRelease(this.controlPlane.version, target);
    if (release) await this.controlPlane.upgrade(release);
  }
}

/** `undefined` when `from` is of that minor already. */
function nextRelease(from: string, version: string): string | undefined {
  if (minorOf(version) === minorOf(from)) return undefined;
  const release = releaseOf(version);
  const next = minorOf(from) + 1;
  if (minorOf(release) === next) return release;
  const advice =
    minorOf(release) > next
      ? `it moves one minor at a time. Upgrade to 1.${next} first.`
      : 'it cannot be downgraded. Start a new sandbox at that version.';
  throw new TidegateError(`The sandbox's control plane cannot go from ${from} to ${release}: ${advice}`);
}
