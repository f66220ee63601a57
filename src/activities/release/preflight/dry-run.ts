import type { ManifestObject } from '../../../adapters/helm/manifest.js';
import { type ApiStatus, apiStatusOf } from '../../../adapters/kubernetes/api-errors.js';
import type { Write } from '../../../adapters/kubernetes/api.js';
import type { AnyObject, Kind } from '../../../adapters/kubernetes/resources.js';
import { oneLine, type Redactor } from '../../../adapters/redaction.js';
import { few } from '../../../protocol/text.js';
import { withRemovals } from '../../../rules/manifest/normal-form.js';
import { causeOf, complaintsIn, type RefusalCause } from '../../../rules/manifest/refusal.js';
import { asApplied, ownedBy } from '../../../rules/release/drift.js';
import type { LiveRelease } from '../live-release.js';

const MAX_COMPLAINT_LENGTH = 240;
/** What the object that exists now holds, and what the CRD's own rule judges by its future. */
const NO_FAULT = /already allocated|^status\.storedVersions/;
const IMMUTABLE = /immutable|(cannot|can't|may not|must not) (be )?(change|modif)/i;

export interface Refusal {
  /**
   * - immutable: the object is valid, but the one that exists cannot be changed into it.
   * - unowned, foreign: Helm itself refuses, since the one that exists is not the release's. Only an unowned one, which
   *   is of no release, may be recreated.
   */
  cause: RefusalCause | 'immutable' | 'unowned' | 'foreign';
  /** The API server's words, redacted. */
  why: string;
}

/** Asks the API server whether it would take an object as Helm will send it. Undefined means yes. It changes nothing. */
export class DryRun {
  constructor(
    private readonly release: LiveRelease,
    /** Whether Helm applies server-side. */
    readonly isServerSide: boolean,
    private readonly redactor: Redactor,
  ) {}

  /** A name that is taken is no refusal: the API server has validated the object by then. */
  create(object: ManifestObject, { isAbsent = false } = {}): Promise<Refusal | undefined> {
    return this.send(this.isServerSide && isAbsent ? 'apply' : 'create', this.asSent(object));
  }

  /** `stored` is the object in the deployed revision's manifest. */
  async update(
    object: ManifestObject,
    live: AnyObject,
    stored: ManifestObject | undefined,
  ): Promise<Refusal | undefined> {
    const sent = this.asSent(object);
    const refusal = this.isServerSide ? await this.send('apply', sent) : await this.patch(sent, live, stored);
    // A webhook may deny updates for other reasons, such as a change freeze.
    const isAboutFields = refusal?.cause === 'invalid' || (refusal?.cause === 'denied' && IMMUTABLE.test(refusal.why));
    if (!isAboutFields) return refusal;
    const anew = await this.recreate(object);
    if (!anew) return { ...refusal, cause: 'immutable' };
    return anew.cause === 'forbidden' ? anew : refusal;
  }

  /** Whether it could be created once the one that exists, which still counts against quotas, has been deleted. */
  async recreate(object: ManifestObject): Promise<Refusal | undefined> {
    const refusal = await this.create(object);
    return refusal?.why.includes('exceeded quota') ? undefined : refusal;
  }

  /** A CRD from crds/, which Tidegate applies itself. */
  applyCrd(crd: ManifestObject): Promise<Refusal | undefined> {
    return this.send('apply', crd, { fieldManager: 'tidegate', force: true });
  }

  /**
   * Helm's three-way patch needs Kubernetes' Go types, so this sends the three patches that come nearest. Each is
   * wrong about something, such as removing a list's entry, so only what all of them are refused is a refusal.
   */
  private async patch(
    sent: ManifestObject,
    live: AnyObject,
    stored: ManifestObject | undefined,
  ): Promise<Refusal | undefined> {
    const { metadata, status, ...body } = live;
    const sinceStored = withRemovals(stored && this.asSent(stored), sent) as ManifestObject;
    const first = await this.send('strategic', sinceStored);
    if (!first) return undefined;
    const second = await this.send('merge', sinceStored);
    if (second?.cause !== 'invalid') return second;
    // Custom resources take no strategic merge patch.
    const third = await this.send('merge', withRemovals(body, sent) as ManifestObject);
    return third && (first.cause === 'invalid' ? first : second);
  }

  private asSent(object: ManifestObject): ManifestObject {
    return ownedBy(this.release.spec, this.isServerSide ? object : asApplied(object, object.metadata.namespace));
  }

  private async send(write: Write, object: ManifestObject, query = this.queryFor(write)): Promise<Refusal | undefined> {
    try {
      await this.release.cluster.dryRun(write, object as AnyObject & Kind, query);
      return undefined;
    } catch (error) {
      const status = apiStatusOf(error);
      if (!status || status.code === 401 || status.code === 429 || status.code > 500) throw error;
      return this.refusalIn(status, object);
    }
  }

  private queryFor(write: Write): Record<string, string | boolean> {
    const force = write === 'apply' && { force: this.release.spec.forceConflicts ?? false };
    return { fieldManager: 'helm', fieldValidation: this.isServerSide ? 'Strict' : 'Ignore', ...force };
  }

  private refusalIn(status: ApiStatus, { kind }: ManifestObject): Refusal | undefined {
    const cause = causeOf(status);
    const redact = (text: string): string => this.redactor.redact(text);
    const all = complaintsIn({
      ...status,
      fields: status.fields?.map((it) => ({ ...it, message: redact(it.message) })),
    });
    const complaints = all.filter((complaint) => !NO_FAULT.test(complaint));
    if ((status.code === 409 && cause !== 'conflict') || (all.length > 0 && complaints.length === 0)) return undefined;
    // Without a field to go by, the message may quote a Secret's data in any form.
    const whole =
      kind === 'Secret' && cause === 'invalid' ? `HTTP ${status.code}` : redact(status.uncut ?? status.message);
    const lines = (complaints.length > 0 ? complaints : [whole]).map((line) => oneLine(line, MAX_COMPLAINT_LENGTH));
    return { cause, why: few(lines, '; ').replace(/\.$/, '') };
  }
}
