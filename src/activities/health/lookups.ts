import pLimit from 'p-limit';
import { apiStatusOf } from '../../adapters/kubernetes/api-errors.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import { VOLUME_CLAIMS, VOLUMES } from '../../adapters/kubernetes/resources.js';
import { TidegateError } from '../../protocol/errors.js';
import { type Owner, type OwnerFacts, partsOf, type VolumeFacts } from '../../rules/health/facts.js';
import { nodeTermsOf } from './constraints.js';
import { ownerOf } from './pod-facts.js';

/** An operator's object may be scaled at any time. A volume's binding, like a missing right, hardly changes. */
const OWNER_LASTS_MS = 5000;
const STABLE_LASTS_MS = 300_000;
const DEADLINE = { deadlineMs: 5000 };
/** A preview may want thousands, and a request's deadline runs while it waits for the client's rate limit. */
const CONCURRENCY = 32;

interface Lookup<T> {
  lastsMs: number;
  fetch: () => Promise<T | undefined>;
}

/**
 * Objects that rules read one by one, with no informer: their kinds are many, and the right to read them is optional.
 * A rule gets what is known, and is run again once the rest has been fetched.
 */
export class Lookups {
  private readonly known = new Map<string, { value: unknown; until: number }>();
  private readonly wanted = new Map<string, Lookup<unknown>>();
  private now = 0;

  constructor(private readonly api: Api) {}

  /** Runs `rule` until it has read nothing that was missing, or out of date when it began. */
  async evaluate<T>(rule: () => T | Promise<T>): Promise<T> {
    this.now = Date.now();
    for (;;) {
      const answer = await rule();
      if (this.wanted.size === 0) return answer;
      const wanted = [...this.wanted];
      this.wanted.clear();
      await pLimit(CONCURRENCY).map(wanted, ([id, lookup]) => this.load(id, lookup));
    }
  }

  foreignOwner({ key, foreignApi: apiVersion = '' }: Owner): OwnerFacts | undefined {
    const { kind, ...address } = partsOf(key);
    return this.read(`${apiVersion}/${key}`, {
      lastsMs: OWNER_LASTS_MS,
      fetch: async () => {
        const object = await this.api.get({ apiVersion, kind }, address, DEADLINE);
        if (!object) return { replicas: 0 };
        // `instances` is CloudNativePG's word.
        const { instances, replicas = instances } = (object.spec ?? {}) as Record<string, unknown>;
        return { owner: ownerOf(object, address.namespace), ...(typeof replicas === 'number' && { replicas }) };
      },
    });
  }

  volume(namespace: string, claim: string): VolumeFacts | undefined {
    return this.read(`claim/${namespace}/${claim}`, {
      lastsMs: STABLE_LASTS_MS,
      fetch: () => this.fetchVolume(namespace, claim),
    });
  }

  private async fetchVolume(namespace: string, claimName: string): Promise<VolumeFacts | undefined> {
    const claim = await this.api.get(VOLUME_CLAIMS, { namespace, name: claimName }, DEADLINE);
    const name = claim?.spec?.volumeName;
    const spec = name && (await this.api.get(VOLUMES, { name }, DEADLINE))?.spec;
    if (!spec) return undefined;
    const { csi, local, hostPath, nfs, nodeAffinity } = spec;
    // An ephemeral volume is deleted with its pod, and the replacement gets a new one.
    const isEphemeral = ownerOf(claim)?.key.startsWith('Pod/');
    const neverAttached = (local ?? hostPath ?? nfs) && '';
    return {
      name,
      nodeAffinity: nodeAffinity?.required && !isEphemeral ? nodeTermsOf(nodeAffinity.required) : undefined,
      attachedAs: csi ? `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}` : neverAttached,
    };
  }

  private read<T>(id: string, lookup: Lookup<T>): T | undefined {
    const entry = this.known.get(id);
    if (!entry || entry.until < this.now) this.wanted.set(id, lookup);
    return entry?.value as T | undefined;
  }

  /** After an error the last answer stands: an operator's webhook that is down must not hold a node. */
  private async load(id: string, { lastsMs, fetch }: Lookup<unknown>): Promise<void> {
    try {
      const value = await fetch();
      this.known.set(id, { value, until: Date.now() + (value === undefined ? OWNER_LASTS_MS : lastsMs) });
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      const until = Date.now() + (apiStatusOf(error)?.code === 403 ? STABLE_LASTS_MS : OWNER_LASTS_MS);
      this.known.set(id, { value: this.known.get(id)?.value, until });
    }
  }
}
