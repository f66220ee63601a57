import { lossesThroughGit } from '../activities/release/keep-data.js';
import type { LiveRelease, ReleaseState } from '../activities/release/live-release.js';
import { describeLoss, type Loss, LossFinder, lossRefusal } from '../activities/release/losses.js';
import { renderRefusal } from '../activities/release/pin.js';
import { renderHops } from '../activities/release/render.js';
import { resolveValues, secretsOf } from '../activities/release/values.js';
import { crdsIn, type ManifestObject, objectsIn } from '../adapters/helm/manifest.js';
import type { RevisionRecord } from '../adapters/helm/revision.js';
import { secretsIn } from '../adapters/process/environment.js';
import { Redactor } from '../adapters/redaction.js';
import { entriesOf, valueAt } from '../plan/json.js';
import type { Hop } from '../protocol/steps/release.js';
import { plural } from '../protocol/text.js';
import { changesBetween, isHook, type ObjectChange } from '../rules/manifest/changes.js';
import { immutablesChangedBy, isKept, lossWith } from '../rules/manifest/hazards.js';
import { describeRemovals, isGoneIn, removalsAmong } from '../rules/release/removed-apis.js';
import { secretDataIn } from '../rules/values/secrecy.js';
import { diffOf } from './diff.js';
import type { Finding, HopPreview, ReleasePreview } from './report.js';
import type { SimulatedCluster } from './simulated-cluster.js';

const CRD = 'CustomResourceDefinition';

export interface RenderSettings {
  diff: boolean;
  /** Called as the work goes on, with what is being looked at. */
  onProgress?: (text: string) => void;
}

/** Renders one step's hops, and compares each with the one before. */
export class HopRenderer {
  private objects: ManifestObject[] = [];
  private redactor = new Redactor();
  private readonly losses: Loss[] = [];

  constructor(
    private readonly simulated: SimulatedCluster,
    private readonly release: LiveRelease,
    private readonly preview: ReleasePreview,
    private readonly settings: RenderSettings,
  ) {}

  /**
   * Renders and compares the hops. Later steps start from the last hop even if it fails to render, as they will once it
   * is fixed.
   */
  async take(state: ReleaseState, hops: Hop[]): Promise<void> {
    const { simulated, release, preview } = this;
    const { manifest = '', values = {} } = state.deployed ?? {};
    const { version = '', appVersion } = hops.at(-1) ?? {};
    const record = { chart: release.spec.chart, version, appVersion, description: '', values, manifest, hooks: [] };
    this.objects = objectsIn(manifest).filter((object) => !isHook(object));
    preview.hops = hops.map(unrendered);
    if (release.spec.via) await simulated.attempt(preview.name, () => this.checkThroughGit(state, hops));
    else if (!this.awaitsValues()) {
      await simulated.attempt(preview.name, () => this.render(state, hops, record));
    }
    this.blockOnErrors();
    await this.reportLosses();
    const uses = removalsAmong(this.objects).filter((removal) => !isGoneIn(simulated.kubernetes, removal));
    simulated.releases.set(preview.release, { record, uses });
  }

  private async checkThroughGit(state: ReleaseState, hops: Hop[]): Promise<void> {
    this.warn('render', `${this.release.title} is not rendered: its values are Flux's.`);
    const { losses, unchecked } = await lossesThroughGit(this.release, state, hops);
    this.losses.push(...losses);
    if (unchecked !== undefined) this.warn('data-loss', unchecked);
  }

  private async reportLosses(): Promise<void> {
    const { simulated, release, losses } = this;
    for (const loss of losses.filter(({ verdict }) => verdict !== 'stops')) {
      const message = simulated.fromSecrets.redact(describeLoss(release, loss));
      if (loss.verdict === 'moved') this.preview.notes.push(message);
      else this.warn('data-loss', message);
    }
    const refusal = await lossRefusal(release, losses);
    if (refusal === undefined) return;
    simulated.block({ step: this.preview.name, kind: 'data-loss', message: simulated.fromSecrets.redact(refusal) });
  }

  private awaitsValues(): boolean {
    const { simulated, release } = this;
    const isMade = ({ kind, namespace, name }: (typeof release.spec.valuesFrom)[number]): boolean =>
      simulated.objects.has(`${kind}/${namespace}/${name}`);
    const source = release.spec.valuesFrom.find(isMade);
    if (!source) return false;
    const place = `${source.kind} ${source.namespace}/${source.name}`;
    this.warn(
      'render',
      `${release.title} is not rendered: it takes values from ${place}, which an earlier step makes.`,
    );
    return true;
  }

  /** Every hop is rendered twice, to tell what the chart generates. The twin also brings the chart's crds/. */
  private async render(state: ReleaseState, hops: Hop[], record: RevisionRecord): Promise<void> {
    const { simulated, release, preview, settings } = this;
    await this.learnSecrets(state);
    const { secrets } = this.redactor;
    const options = { kubeVersion: simulated.kubernetes, apiVersions: [...simulated.apiVersions], secrets };
    const twins = renderHops(release, state, hops, { ...options, includeCrds: true });
    const finder = new LossFinder(release, state.deployed?.manifest, !simulated.releases.has(preview.release));
    let last = '';
    for await (const { hop, values, manifest, error } of renderHops(release, state, hops, options)) {
      const index = hops.indexOf(hop);
      settings.onProgress?.(`${preview.name}: hop ${index + 1} of ${hops.length}`);
      const twin = await twins.next();
      record.values = values;
      preview.hops[index] = { ...unrendered(hop), error };
      if (manifest !== undefined) {
        record.manifest = manifest;
        last = (twin.done ? undefined : twin.value.manifest) ?? manifest;
        this.losses.push(...(await finder.next(hop.version, last)));
        preview.hops[index] = this.compare(hop, manifest, last);
      } else if (error === undefined) {
        this.warn('render', `Some hops of ${release.title} can be rendered only once their CRDs are installed.`);
      }
    }
    const appliesCrds = release.spec.crds === 'apply' || !state.deployed;
    const crds = [...this.objects.filter(({ kind }) => kind === CRD), ...(appliesCrds ? crdsIn(last) : [])];
    for (const apiVersion of crds.flatMap(apiVersionsOf)) simulated.apiVersions.add(apiVersion);
  }

  private async learnSecrets(state: ReleaseState): Promise<void> {
    const { simulated, release } = this;
    const declared = await resolveValues(release);
    for (const secret of declared.secrets) simulated.fromSecrets.add(secret);
    const suspects = await secretsOf(release, [state.current], declared);
    this.redactor = new Redactor([...simulated.fromSecrets.secrets, ...suspects, ...secretsIn(simulated.deps.env)]);
    this.learnFrom(this.objects);
  }

  /** A chart's Secrets often hold its own name too, which is no secret. */
  private learnFrom(objects: ManifestObject[]): void {
    const { name, namespace, chart } = this.release.spec;
    for (const secret of secretDataIn(objects))
      if (![name, namespace, chart].includes(secret)) this.redactor.add(secret);
  }

  private compare(hop: Hop, manifest: string, twinManifest: string): HopPreview {
    const { simulated, release } = this;
    const { namespace } = release.spec;
    const all = objectsIn(manifest);
    this.learnFrom(all);
    const after = all.filter((object) => !isHook(object));
    const twin = objectsIn(twinManifest, (kind) => kind !== CRD);
    const changes = changesBetween({ before: this.objects, after, twin, namespace });
    this.objects = after;
    for (const object of changes) {
      if (object.change === 'added')
        simulated.objects.add(`${object.kind}/${object.namespace ?? namespace}/${object.name}`);
      this.findHazards(hop, object);
    }
    const gone = removalsAmong(all).filter((removal) => isGoneIn(simulated.kubernetes, removal));
    if (gone.length > 0) {
      // Offline, a chart that asks whether such an API is served is told yes, so this is not certain.
      const unless = 'Helm will fail, unless the chart first checks what the cluster serves';
      this.warn('removed-api', `The chart of ${release.title} renders ${describeRemovals(gone)}. ${unless}.`);
    }

    const titles = (change: ObjectChange['change'], kept = false): string[] =>
      changes
        .filter((it) => it.change === change && this.isLeftInPlace(hop, it) === kept)
        .map((it) => this.titleOf(it));
    const shown = this.settings.diff ? changes.filter(({ change }) => change !== 'regenerated') : undefined;
    return {
      ...unrendered(hop),
      rendered: true,
      added: titles('added'),
      changed: titles('changed'),
      removed: titles('removed'),
      kept: titles('removed', true),
      regenerated: titles('regenerated'),
      diff: shown?.map((object) => diffOf(object, this.titleOf(object), this.redactor)).join('\n'),
    };
  }

  /** For an object with data, the live one decides, and that is what the losses were found by. */
  private isLeftInPlace({ version }: Hop, object: ObjectChange): boolean {
    if (object.change !== 'removed' || lossWith(object.kind) === undefined) return isKept(object);
    const loss = this.losses.find((it) => it.version === version && it.kind === object.kind && it.name === object.name);
    return loss === undefined || loss.verdict === 'moved';
  }

  private findHazards({ version }: Hop, object: ObjectChange): void {
    const subject = `Version ${version} of ${this.release.title}`;
    const fields = immutablesChangedBy(object);
    if (fields.length === 0) return;
    const advice = "Kubernetes refuses that, unless the object is deleted first; see the chart's upgrade notes";
    this.warn('immutable', `${subject} changes ${fields.join(' and ')} of ${this.titleOf(object)}. ${advice}.`);
  }

  /** Bad values fail many hops alike, and that is one blocker. */
  private blockOnErrors(): void {
    const alike = new Map<string, HopPreview[]>();
    for (const hop of this.preview.hops) {
      const cause = hop.error?.replaceAll(hop.version, '').replace(/:\d+/g, '');
      if (cause !== undefined) alike.set(cause, [...(alike.get(cause) ?? []), hop]);
    }
    for (const [first, ...others] of alike.values()) {
      if (first?.error === undefined) continue;
      const more = others.length > 0 ? ` (${plural(others.length, 'later hop')} likewise)` : '';
      const message = renderRefusal(this.release, first, first.error) + more;
      // Through Git, Flux may give the chart other values than those that the release holds.
      if (this.release.spec.via) this.warn('render', message);
      else this.simulated.block({ step: this.preview.name, kind: 'render', message });
    }
  }

  /** An object's name with known secrets hidden. Suspected ones are not, which would hide every name. */
  private titleOf({ kind, namespace, name }: ObjectChange): string {
    return `${kind} ${this.simulated.fromSecrets.redact(namespace === undefined ? name : `${namespace}/${name}`)}`;
  }

  private warn(kind: Finding['kind'], message: string): void {
    this.simulated.warn({ step: this.preview.name, kind, message });
  }
}

function unrendered({ version, appVersion, digest, purpose }: Hop): HopPreview {
  return {
    version,
    appVersion,
    digest,
    purpose,
    rendered: false,
    added: [],
    changed: [],
    removed: [],
    kept: [],
    regenerated: [],
  };
}

function apiVersionsOf(crd: ManifestObject): string[] {
  const [group, kind] = [valueAt(crd, ['spec', 'group']), valueAt(crd, ['spec', 'names', 'kind'])];
  const served = entriesOf(valueAt(crd, ['spec', 'versions'])).filter((entry) => valueAt(entry, ['served']));
  return served.flatMap((entry) => {
    const apiVersion = `${String(group)}/${String(valueAt(entry, ['name']))}`;
    return [apiVersion, `${apiVersion}/${String(kind)}`];
  });
}
