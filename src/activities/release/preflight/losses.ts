import type { ManifestObject } from '../../../adapters/helm/manifest.js';
import { tolerate } from '../../../adapters/kubernetes/api-errors.js';
import type { Address, Kind } from '../../../adapters/kubernetes/resources.js';
import { few } from '../../../protocol/text.js';
import { isSparedByPruning, SYNC_OPTIONS } from '../../../rules/argocd/tracking.js';
import { changesBetween, type ObjectChange, type ObjectName, titleOf } from '../../../rules/manifest/changes.js';
import { CRD } from '../../../rules/manifest/crds.js';
import { hasKeepPolicy, isNamedIn, KEEP_ANNOTATION, lossWith } from '../../../rules/manifest/hazards.js';
import type { Checks } from './context.js';

const CLUSTER_KINDS = [CRD, 'PersistentVolume', 'Namespace'];

/** An object with data that a hop drops from its release, and that Helm would therefore delete. */
export interface Loss extends ObjectName {
  version: string;
  /** `moved`: a CRD that goes from templates/ to crds/, and that we keep. */
  verdict: 'stops' | 'accepted' | 'moved';
  address: Kind & Address;
}

/** Finds what each of a step's hops would delete. */
export class LossFinder {
  private readonly losses: Loss[] = [];
  private readonly deployed: ManifestObject[];
  private before: ManifestObject[];

  /** `isLive`: these objects are deployed now, and not by an earlier step that is yet to run. */
  constructor(
    private readonly checks: Checks,
    objects: readonly ManifestObject[],
    private isLive: boolean,
  ) {
    this.deployed = this.before = statefulAmong(objects);
  }

  /** `crds` are the objects in the hop's crds/. Hops must come in order. */
  async next(version: string, objects: readonly ManifestObject[], crds: readonly ManifestObject[]): Promise<Loss[]> {
    const { release, forecast } = this.checks;
    const { namespace, accept, via } = release.spec;
    const after = statefulAmong(objects);
    const dropped = changesBetween({ before: this.before, after, twin: after, namespace }).filter(
      ({ change }) => change === 'removed',
    );
    const losses: Loss[] = [];
    for (const object of dropped) {
      const { kind, name } = object;
      const { apiVersion } = object.before as ManifestObject;
      const address = { apiVersion, kind, name, namespace: object.namespace ?? namespace };
      if (!(await this.isDeleted(object, address))) continue;
      // Through Git we write nothing to the cluster, so there a moved CRD is lost like any other.
      const isMoved = kind === CRD && !via && crds.some(({ metadata }) => metadata.name === name);
      const verdict = isMoved ? 'moved' : isNamedIn(accept, object, namespace) ? 'accepted' : 'stops';
      if (kind === CRD && verdict === 'accepted') await forecast.planCrd(name, undefined);
      losses.push({ kind, name, namespace: object.namespace, version, verdict, address });
    }
    [this.before, this.isLive] = [after, false];
    this.losses.push(...losses);
    return losses;
  }

  /** After the last hop. All that stops the step is one blocker. */
  report(): void {
    const { findings } = this.checks;
    for (const loss of this.losses.filter(({ verdict }) => verdict !== 'stops'))
      findings.add(loss.verdict === 'moved' ? 'note' : 'warning', 'data-loss', this.describe(loss));
    const stopping = this.losses.filter(({ verdict }) => verdict === 'stops');
    const [first] = stopping;
    if (!first) return;
    const others = stopping.slice(1).map((loss) => `${titleOf(loss)} (${loss.version})`);
    const entries = [...new Set(stopping.map((loss) => titleOf(loss).replace(' ', '/')))];
    const scope = CLUSTER_KINDS.includes(first.kind) ? '' : ` --namespace ${first.address.namespace}`;
    const mark = this.checks.release.templating ? `${SYNC_OPTIONS}=Prune=false` : `${KEEP_ANNOTATION}=keep`;
    const message =
      `${this.describe(first)}${others.length > 0 ? ` Also deleted: ${few(others, ', ')}.` : ''} ` +
      `To keep it: kubectl annotate ${first.kind.toLowerCase()} ${first.name}${scope} ${mark}. ` +
      `To let it go, back it up and add to the release: accept: [${entries.join(', ')}]`;
    findings.add('blocker', 'data-loss', message);
  }

  private describe(loss: Loss): string {
    const subject = this.checks.findings.subject(loss.version);
    if (loss.verdict === 'moved')
      return `${subject} moves ${titleOf(loss)} to crds/. Helm would delete it, so Tidegate marks it to be kept. From then on only \`crds: apply\` updates it.`;
    const what = this.checks.release.templating
      ? `drops ${titleOf(loss)}, which Argo CD deletes when it prunes`
      : `deletes ${titleOf(loss)}`;
    return `${subject} ${what}: ${lossWith(loss.kind)}.${loss.verdict === 'accepted' ? ' The plan accepts that.' : ''}`;
  }

  /** Helm goes by the annotation on the live object. One that a person put there outlasts the hops in between. */
  private async isDeleted(object: ObjectChange, address: Loss['address']): Promise<boolean> {
    const { cluster, templating } = this.checks.release;
    const isSpared = (it: unknown): boolean => (templating ? isSparedByPruning(object.kind, it) : hasKeepPolicy(it));
    const isServed = (await cluster.discover(address)) !== undefined;
    const live =
      isServed &&
      (await cluster
        .get({ apiVersion: address.apiVersion, kind: address.kind }, address)
        .then((found) => ({ found }), tolerate(403)));
    if (!live) return !isSpared(object.before);
    if (this.isLive) return live.found !== undefined && !isSpared(live.found);
    const deployed = this.deployed.find(({ kind, metadata }) => kind === object.kind && metadata.name === object.name);
    return !isSpared(object.before) && !(isSpared(live.found) && !isSpared(deployed));
  }
}

/** Their metadata only. A chart may give a namespace to an object that has none, which Helm ignores. */
export function statefulAmong(objects: readonly ManifestObject[]): ManifestObject[] {
  return objects
    .filter(({ kind }) => lossWith(kind) !== undefined)
    .map(({ apiVersion, kind, metadata }) => ({
      apiVersion,
      kind,
      metadata: CLUSTER_KINDS.includes(kind) ? { ...metadata, namespace: undefined } : metadata,
    }));
}
