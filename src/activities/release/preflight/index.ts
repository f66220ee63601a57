import { Chart } from '../../../adapters/charts/contents.js';
import { type ManifestObject, objectsIn } from '../../../adapters/helm/manifest.js';
import type { RevisionRecord } from '../../../adapters/helm/revision.js';
import { secretsIn } from '../../../adapters/process/environment.js';
import { Redactor } from '../../../adapters/redaction.js';
import type { Values } from '../../../plan/model.js';
import type { Hop, Integers } from '../../../protocol/steps/release.js';
import { isHook, runsOn } from '../../../rules/manifest/changes.js';
import { CRD } from '../../../rules/manifest/crds.js';
import { imagesIn } from '../../../rules/manifest/images.js';
import { withIntegers } from '../../../rules/values/integers.js';
import { type HeldValues, valuesFor } from '../../../rules/values/merge.js';
import { secretDataIn } from '../../../rules/values/secrecy.js';
import { LIST_MAX_AGE_MS } from '../hops.js';
import type { LiveRelease, ReleaseState } from '../live-release.js';
import { type Likeness, render, type Rendering, type RenderRequest } from '../render.js';
import { type ResolvedValues, resolveValues, secretsOf, valuesFromSecrets } from '../values.js';
import type { Checks } from './context.js';
import { awaitingCrds, type CrdChange, CrdCheck, crdsOf } from './crds.js';
import { DryRun } from './dry-run.js';
import { type Finding, Findings } from './findings.js';
import { Forecast } from './forecast.js';
import { Lookahead } from './lookahead.js';
import { type Loss, LossFinder } from './losses.js';
import { ObjectCheck } from './objects.js';
import { type EarlyRendering, renderEarly, renderHop, type RenderInputs } from './rendering-cache.js';
import { deployedChart, reproduce } from './reproduce.js';
import { checkServedApis, checkStoredApis } from './served-apis.js';
import { isSyncHook, type TemplatedStart, templatedStart } from './templated.js';
import { ValuesCheck } from './values.js';

/** A release at one version: deployed now, or as a hop will leave it. */
export interface Position extends Pick<RevisionRecord, 'version' | 'appVersion' | 'values' | 'manifest'> {
  chart?: Chart;
  integers?: Integers;
}

export interface PreflightOptions {
  /** For `preview`: what the earlier steps will do to the cluster, and where they will leave this release. */
  forecast?: Forecast;
  earlier?: Position;
  followsSteps?: boolean;
  isPreview?: boolean;
  /** The number of the revision from which the walk began, if it is under way. */
  firstRevision?: number;
  /** Given when the deployed revision has been reproduced already, with what that found. */
  reproduced?: { integers?: Integers };
  /** The hops that will be checked, so that they can be pulled and rendered side by side. */
  hops?: readonly Hop[];
  signal?: AbortSignal;
}

/** One hop, as it will be taken. All of it but the names of objects may be secret. */
export interface CheckedHop extends Rendering {
  request: RenderRequest;
  likeness: Likeness;
  /** Without hooks. Absent if it was not rendered. */
  objects?: ManifestObject[];
  images: string[];
  /** The objects in its crds/. */
  crds: ManifestObject[];
  crdChanges: CrdChange[];
  losses: Loss[];
  /** What `recreate` names, and the hop cannot update. */
  recreated: ManifestObject[];
}

/**
 * Finds what would make a release's hops fail, lose data, or change something without a word. `preview`, the step's pin
 * and each hop all ask this. It changes nothing.
 */
export class Preflight {
  /** Where the hops checked so far leave the release; undefined while it is not installed. */
  position?: Position;
  private objects: ManifestObject[];
  private isNext: boolean;
  private readonly crdCheck: CrdCheck;
  private readonly objectCheck: ObjectCheck;
  private readonly lossFinder: LossFinder;
  private readonly lookahead = new Lookahead((hop) => this.prepare(hop));
  private valuesCheck: ValuesCheck;

  private constructor(
    private readonly checks: Checks,
    private readonly state: ReleaseState,
    private readonly inputs: {
      declared: ResolvedValues;
      origin?: HeldValues;
      redactor: Redactor;
      start?: TemplatedStart;
    },
    private readonly options: PreflightOptions,
  ) {
    const deployed = state.deployed && { ...state.deployed, ...options.reproduced, chart: undefined, ...inputs.start };
    const stored = inputs.start?.objects ?? objectsIn(deployed?.manifest ?? '');
    this.position = options.earlier ?? deployed;
    this.objects = options.earlier ? objectsIn(options.earlier.manifest).filter((it) => !isHook(it)) : stored;
    this.isNext = !options.earlier;
    this.crdCheck = new CrdCheck(checks);
    this.objectCheck = new ObjectCheck(checks, stored);
    this.lossFinder = new LossFinder(checks, this.objects, this.isNext);
    this.valuesCheck = new ValuesCheck(checks.findings, undefined);
  }

  /** Begins with the deployed revision. Then call `check` for each hop, in order, and at last `conclude`. */
  static async begin(release: LiveRelease, state: ReleaseState, options: PreflightOptions = {}): Promise<Preflight> {
    const { forecast = new Forecast(release.cluster), isPreview = false, firstRevision } = options;
    const { current, newest, revisions, deployed } = state;
    const [declared, helm] = await Promise.all([resolveValues(release), release.helm(), forecast.served()]);
    const first = declared.scoped.length > 0 ? revisions.find(({ number }) => number === firstRevision) : undefined;
    const origin = first ? await release.storage.record(first) : (options.earlier ?? deployed);
    const own = release.deployer ? await valuesFromSecrets(release) : declared.secrets;
    for (const secret of own) forecast.fromSecrets.add(secret);
    const suspects = await secretsOf(release, [current, newest, first], declared);
    const redactor = new Redactor([...forecast.fromSecrets.secrets, ...suspects, ...secretsIn(release.deps.env)]);
    const previous = current && newest && (await release.storage.record(newest));
    const dryRun = new DryRun(release, !release.spec.via && helm.isServerSide(previous), redactor);
    const checks = { release, forecast, dryRun, isPreview, findings: new Findings(release, forecast.fromSecrets) };
    const start = await templatedStart(checks, state, { redactor, signal: options.signal });
    const preflight = new Preflight(checks, state, { declared, origin, redactor, start }, options);
    preflight.lookahead.begin(options.hops ?? []);
    await preflight.checkDeployed();
    return preflight;
  }

  /** Hides the secrets that are known so far. */
  get redactor(): Redactor {
    return this.inputs.redactor;
  }

  /** Whether helm will apply server-side. */
  get isServerSide(): boolean {
    return this.checks.dryRun.isServerSide;
  }

  /** `archive` is given if the hop's chart has just been pulled. */
  async check(hop: Hop, archive?: string): Promise<CheckedHop> {
    const { release, forecast, findings } = this.checks;
    const { version, appVersion } = hop;
    const { position: before } = this;
    const { chart, early } = (await this.lookahead.take(hop)) ?? { chart: await this.chartOf(hop, archive) };
    const { declared, origin, start } = this.inputs;
    const values = start?.nextValues ?? valuesFor(version, declared, before, origin);
    if (start?.isUnchecked) return this.passOver(hop, chart, values);

    const crds = await crdsOf(release, await this.requestFor(chart, values));
    const definitions = crds.filter(({ kind }) => kind === CRD);
    const crdChanges = await this.crdCheck.changesIn(definitions);
    const recreated = await this.planCrds(version, definitions);
    await checkStoredApis(this.checks, version, this.objects);

    const toRender = await this.inputsFor(chart, values);
    const { request, likeness } = toRender;
    const rendering = awaitingCrds(await renderHop(release, toRender, early), chart, definitions, forecast);
    const checked: CheckedHop = { ...nothingFound(), ...rendering, request, likeness, crds, crdChanges, recreated };
    if (rendering.error !== undefined) {
      const mayNeedCrds = chart.readsCluster && (await this.crdCheck.explains(rendering.error));
      findings.addRenderError({ version, error: rendering.error, mayNeedCrds });
    } else if (rendering.manifest === undefined) {
      findings.add(
        'warning',
        'render',
        `Some hops of ${release.title} can be rendered only once their CRDs are installed.`,
      );
    } else {
      if (!before) forecast.namespaces.add(release.spec.namespace);
      await this.checkObjects(version, checked, objectsIn(rendering.manifest));
    }
    this.valuesCheck.next({ version, appVersion, values, chart, images: checked.objects && checked.images });
    // Later hops start from this one even if it fails to render, as they will once it is fixed.
    const manifest = rendering.manifest ?? before?.manifest ?? '';
    this.position = { version, appVersion, values, manifest, chart, integers: before?.integers };
    this.isNext = false;
    return checked;
  }

  /** Renders a hop by what is known so far. If the hops before it change that, its check renders it again. */
  private async prepare(hop: Hop): Promise<{ chart: Chart; early?: EarlyRendering }> {
    this.options.signal?.throwIfAborted();
    const { declared, origin } = this.inputs;
    const values = valuesFor(hop.version, declared, this.position, origin);
    const chart = await this.chartOf(hop);
    return { chart, early: await renderEarly(this.checks.release, await this.inputsFor(chart, values)) };
  }

  private async passOver({ version, appVersion }: Hop, chart: Chart, values: Values): Promise<CheckedHop> {
    const request = await this.requestFor(chart, values);
    this.position = { version, appVersion, values, manifest: this.position?.manifest ?? '', chart };
    return { ...nothingFound(), request, likeness: 'other' };
  }

  async conclude(): Promise<{ findings: Finding[]; caveat?: string }> {
    const { release, findings, forecast } = this.checks;
    const { crds, via } = release.spec;
    if (crds === 'skip' && !via && this.position) await this.crdCheck.warnOfThoseLeftBehind(this.position.version);
    this.lossFinder.report();
    const caveat = this.valuesCheck.caveat();
    return { findings: findings.all(), caveat: caveat && forecast.fromSecrets.redact(`${release.title}: ${caveat}`) };
  }

  /** The deployed version as Tidegate would render it, for a release to which Flux adds changes of its own. */
  async renderDeployed(): Promise<Rendering> {
    const { chart, values = {} } = this.position ?? {};
    return chart ? render(this.checks.release, await this.requestFor(chart, values), 'other') : {};
  }

  private async checkDeployed(): Promise<void> {
    const { release, findings } = this.checks;
    const { current: revision, deployed: record } = this.state;
    const { earlier, reproduced } = this.options;
    if (this.position && revision && record && !earlier && !reproduced && !release.templating) {
      const chart = (this.position.chart = await deployedChart(release, revision));
      if (chart && !release.spec.via) {
        const [request, secrets] = [await this.requestFor(chart, {}), this.knownSecrets()];
        this.position.integers = await reproduce(this.checks, { revision, record, request, secrets });
      } else if (!release.spec.via) {
        const cause = `its repository no longer has ${record.version}, and Helm's record lacks part of it`;
        findings.add(
          'warning',
          'unchecked',
          `Revision ${revision.number} of ${release.title} was not compared with its chart: ${cause}.`,
        );
      }
    }
    this.valuesCheck = new ValuesCheck(findings, this.position && { ...this.position, images: imagesIn(this.objects) });
  }

  private async checkObjects(version: string, checked: CheckedHop, all: ManifestObject[]): Promise<void> {
    const { name, namespace, chart: chartName } = this.checks.release.spec;
    // A chart's Secrets often hold its own name too, which is no secret.
    for (const secret of secretDataIn(all))
      if (![name, namespace, chartName].includes(secret)) this.redactor.add(secret);
    const { request, crds, isOnline } = checked;
    const objects = (this.inputs.start ? all.filter((object) => !isSyncHook(object)) : all).filter(
      (object) => !isHook(object) || runsOn(object, request.isUpgrade ? 'upgrade' : 'install'),
    );
    const hop = { version, chart: request.chart, rendering: checked, isOnline, before: this.objects, objects, crds };
    await checkServedApis(this.checks, hop);
    checked.objects = objects.filter((object) => !isHook(object));
    checked.images = imagesIn(checked.objects);
    checked.losses = await this.lossFinder.next(version, checked.objects, crds);
    checked.recreated.push(...(await this.objectCheck.next(hop)));
    this.objects = checked.objects;
  }

  /** The deployer's own policy for crds/ is not known, so through Git they are taken to be applied. */
  private async planCrds(version: string, crds: ManifestObject[]): Promise<ManifestObject[]> {
    const { spec } = this.checks.release;
    const appliesAll = spec.crds === 'apply' || spec.via !== undefined;
    return appliesAll || !this.position ? this.crdCheck.apply(version, crds, { onlyMissing: !appliesAll }) : [];
  }

  private likenessFor({ templates }: Chart): Likeness {
    const { forecast } = this.checks;
    if (forecast.kubernetes || forecast.changedGroups().some((group) => templates.includes(group))) return 'other';
    // In a preview, an earlier step may yet create what the chart looks up.
    return this.isNext && !this.options.followsSteps ? 'same' : 'similar';
  }

  private async inputsFor(chart: Chart, values: Values): Promise<RenderInputs> {
    const [request, served] = await Promise.all([this.requestFor(chart, values), this.checks.forecast.served()]);
    return { request, served, likeness: this.likenessFor(chart) };
  }

  private async requestFor(chart: Chart, values: Values): Promise<RenderRequest> {
    const { release, forecast } = this.checks;
    const { integers, manifest } = this.position ?? {};
    const { current, pending } = this.state;
    return {
      chart,
      values: withIntegers(values, { integers, manifest, secrets: this.knownSecrets() }),
      secrets: this.redactor.secrets,
      capabilities: await forecast.capabilities(),
      isUpgrade: this.position !== undefined,
      isUpgradable: current !== undefined && !pending && !release.spec.via,
      signal: this.options.signal,
    };
  }

  /** What this step reads from Secrets, and in a preview the steps before it. */
  private knownSecrets(): string[] {
    return [...this.inputs.declared.secrets, ...this.checks.forecast.fromSecrets.secrets];
  }

  private async chartOf(hop: Hop, pulled?: string): Promise<Chart> {
    const { release } = this.checks;
    const archive =
      pulled ?? (await release.deps.charts.download(await release.chartSource(), hop, { maxAgeMs: LIST_MAX_AGE_MS }));
    return Chart.read(archive, `version ${hop.version} of chart ${release.spec.chart}`);
  }
}

function nothingFound(): Omit<CheckedHop, 'request' | 'likeness'> {
  return { images: [], crds: [], crdChanges: [], losses: [], recreated: [] };
}
