import { byFolder, headersIn, type ManifestObject } from '../../adapters/helm/manifest.js';
import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import type { Address, Kind } from '../../adapters/kubernetes/resources.js';
import { Redactor } from '../../adapters/redaction.js';
import { few } from '../../protocol/text.js';
import { changesBetween, isHook, type ObjectChange } from '../../rules/manifest/changes.js';
import { hasKeepPolicy, isAccepted, KEEP_ANNOTATION, lossBy, lossWith } from '../../rules/manifest/hazards.js';
import type { LiveRelease } from './live-release.js';
import { valuesFromSecrets } from './values.js';

const CRD = 'CustomResourceDefinition';
const CLUSTER_KINDS = [CRD, 'PersistentVolume', 'Namespace'];

/** An object with data that a hop drops from its release, and that Helm would therefore delete. */
export interface Loss extends Pick<ObjectChange, 'kind' | 'namespace' | 'name'> {
  version: string;
  /** `moved`: a CRD that goes from templates/ to crds/, and that we keep. */
  verdict: 'stops' | 'accepted' | 'moved';
  address: Kind & Address;
}

export function holdsData(manifest = ''): boolean {
  return statefulIn(manifest).length > 0;
}

/** Finds what each of a step's hops would delete. `preview`, the step's pin and each hop all ask this. */
export class LossFinder {
  private readonly deployed: ManifestObject[];
  private before: ManifestObject[];

  /** `isLive`: the manifest is the one that is deployed now, and not one that an earlier step is yet to deploy. */
  constructor(
    private readonly release: LiveRelease,
    manifest = '',
    private isLive = true,
  ) {
    this.deployed = this.before = statefulIn(manifest);
  }

  /** `rendered` is the hop's `helm template --include-crds`. Hops must come in order. */
  async next(version: string, rendered: string): Promise<Loss[]> {
    const { namespace, accept = [], via } = this.release.spec;
    const { templates, crds } = byFolder(rendered);
    const after = statefulIn(templates);
    const dropped = changesBetween({ before: this.before, after, twin: after, namespace }).filter(
      ({ change }) => change === 'removed',
    );
    const losses: Loss[] = [];
    for (const object of dropped) {
      const { kind, name } = object;
      const address = {
        apiVersion: (object.before as ManifestObject).apiVersion,
        kind,
        name,
        namespace: object.namespace ?? namespace,
      };
      if (!(await this.isDeleted(object, address))) continue;
      // Through Git we write nothing to the cluster, so there a moved CRD is lost like any other.
      const isMoved = kind === CRD && !via && statefulIn(crds).some(({ metadata }) => metadata.name === name);
      const verdict = isMoved ? 'moved' : isAccepted(accept, object, namespace) ? 'accepted' : 'stops';
      losses.push({ kind, name, namespace: object.namespace, version, verdict, address });
    }
    [this.before, this.isLive] = [after, false];
    return losses;
  }

  /** Helm goes by the annotation on the live object. One that a person put there outlasts the hops in between. */
  private async isDeleted(object: ObjectChange, address: Loss['address']): Promise<boolean> {
    const { cluster } = this.release;
    const isServed = (await cluster.discover(address)) !== undefined;
    const live =
      isServed &&
      (await cluster
        .get({ apiVersion: address.apiVersion, kind: address.kind }, address)
        .then((found) => ({ found }), tolerate(403)));
    if (!live) return lossBy(object) !== undefined;
    if (this.isLive) return live.found !== undefined && !hasKeepPolicy(live.found);
    const deployed = this.deployed.find(({ kind, metadata }) => kind === object.kind && metadata.name === object.name);
    return lossBy(object) !== undefined && !(hasKeepPolicy(live.found) && !hasKeepPolicy(deployed));
  }
}

/** A chart may give a namespace to an object that has none, which Helm ignores. */
function statefulIn(manifest: string): ManifestObject[] {
  return headersIn(manifest, (kind) => lossWith(kind) !== undefined)
    .filter((object) => !isHook(object))
    .map((it) =>
      CLUSTER_KINDS.includes(it.kind) ? { ...it, metadata: { ...it.metadata, namespace: undefined } } : it,
    );
}

export function describeLoss({ title }: LiveRelease, loss: Loss): string {
  const subject = `Version ${loss.version} of ${title}`;
  if (loss.verdict === 'moved')
    return `${subject} moves ${titleOf(loss)} to crds/. Helm would delete it, so Tidegate marks it to be kept. From then on only \`crds: apply\` updates it.`;
  return `${subject} deletes ${titleOf(loss)}: ${lossWith(loss.kind)}.${loss.verdict === 'accepted' ? ' The plan accepts that.' : ''}`;
}

/** Undefined when nothing stops the step. An object's name may come from a Secret, so those are hidden. */
export async function lossRefusal(release: LiveRelease, losses: readonly Loss[]): Promise<string | undefined> {
  const stopping = losses.filter(({ verdict }) => verdict === 'stops');
  const [first] = stopping;
  if (!first) return undefined;
  const others = stopping.slice(1).map((loss) => `${titleOf(loss)} (${loss.version})`);
  const entries = [...new Set(stopping.map((loss) => titleOf(loss).replace(' ', '/')))];
  const scope = CLUSTER_KINDS.includes(first.kind) ? '' : ` --namespace ${first.address.namespace}`;
  return new Redactor(await valuesFromSecrets(release)).redact(
    `${describeLoss(release, first)}${others.length > 0 ? ` Also deleted: ${few(others, ', ')}.` : ''} ` +
      `To keep it: kubectl annotate ${first.kind.toLowerCase()} ${first.name}${scope} ${KEEP_ANNOTATION}=keep. ` +
      `To let it go, back it up and add to the release: accept: [${entries.join(', ')}]`,
  );
}

function titleOf({ kind, namespace, name }: Loss): string {
  return `${kind} ${namespace === undefined ? name : `${namespace}/${name}`}`;
}
