import type { Redactor } from '../../../adapters/redaction.js';
import { few, plural } from '../../../protocol/text.js';
import { type ObjectName, titleOf } from '../../../rules/manifest/changes.js';
import { isNamedIn } from '../../../rules/manifest/hazards.js';
import type { LiveRelease } from '../live-release.js';

export type FindingKind =
  | 'render'
  | 'unreproducible'
  | 'data-loss'
  | 'immutable'
  | 'conflict'
  | 'refused'
  | 'removed-api'
  | 'crd'
  | 'images'
  | 'values'
  | 'support'
  | 'unchecked';

export interface Finding {
  kind: FindingKind;
  level: 'blocker' | 'warning' | 'note';
  message: string;
}

/** Something about one object that stops its step, unless `accept` names the object. */
export interface Hazard {
  kind: FindingKind;
  object: ObjectName;
  version: string;
  /** A sentence without its full stop. */
  fact: string;
  /** Likewise. `OBJECTS` stands for all objects with this remedy, as a plan lists them. */
  remedy: string;
  /** It cannot be told for sure beforehand, so it only warns. */
  isUncertain?: boolean;
}

interface RenderError {
  version: string;
  error: string;
  /** The error speaks of CRDs that the chart ships, and the cluster will not get. */
  mayNeedCrds: boolean;
}

/** What a preflight has found. An object's hazard is reported at the first hop that has it, and like ones together. */
export class Findings {
  private readonly plain: Finding[] = [];
  private readonly hazards = new Map<string, Hazard>();
  private readonly renderErrors = new Map<string, RenderError & { more: number }>();

  /** `redactor` hides what came from Secrets, which may be in an object's name. */
  constructor(
    private readonly release: LiveRelease,
    private readonly redactor: Redactor,
  ) {}

  /** As in `Version 1.2.0 of release shop/shop`. */
  subject(version: string): string {
    return `Version ${version} of ${this.release.title}`;
  }

  add(level: Finding['level'], kind: FindingKind, message: string): void {
    if (!this.plain.some((other) => other.message === message)) this.plain.push({ kind, level, message });
  }

  addHazard(hazard: Hazard): void {
    const key = JSON.stringify([hazard.kind, titleOf(hazard.object), hazard.remedy]);
    if (!this.hazards.has(key)) this.hazards.set(key, hazard);
  }

  /** Bad values fail many hops alike, and that is one finding. */
  addRenderError(failure: RenderError): void {
    // Helm lists the faults against a values schema in no fixed order.
    const faults = failure.error.replaceAll(failure.version, '').replace(/:\d+/g, '').split(' - ');
    const cause = faults.sort().join();
    const first = this.renderErrors.get(cause);
    if (first) first.more += 1;
    else this.renderErrors.set(cause, { ...failure, more: 0 });
  }

  all(): Finding[] {
    const findings = [...this.ofRenderErrors(), ...this.plain, ...this.ofHazards()];
    return findings.map((finding) => ({ ...finding, message: this.redactor.redact(finding.message) }));
  }

  private ofRenderErrors(): Finding[] {
    const { title, spec } = this.release;
    return [...this.renderErrors.values()].map(({ version, error, mayNeedCrds, more }) => {
      const crds = mayNeedCrds ? 'if it asks for the CRDs in its crds/, set `crds: apply`; otherwise ' : '';
      const scoped = spec.via ? '' : ' (`versionValues` apply to some versions only)';
      const remedy = /kubeVersion/.test(error)
        ? 'upgrade Kubernetes first, or narrow `version`'
        : `${crds}correct the values${scoped}, or exclude that version`;
      const others = more > 0 ? ` (${plural(more, 'later hop')} likewise)` : '';
      const message = `${title} cannot take version ${version}: ${error.replace(/\.$/, '')}; ${remedy}${others}`;
      // Through Git, the deployer may give the chart other values than those that the release holds.
      return { kind: 'render', level: spec.via ? 'warning' : 'blocker', message };
    });
  }

  private ofHazards(): Finding[] {
    const groups = new Map<string, Hazard[]>();
    for (const hazard of inOrder([...this.hazards.values()])) {
      const key = JSON.stringify([hazard.kind, hazard.remedy, this.verdictOn(hazard)]);
      groups.set(key, [...(groups.get(key) ?? []), hazard]);
    }
    return [...groups.values()].flatMap(([first, ...others]) => (first ? [this.describe(first, others)] : []));
  }

  private describe(first: Hazard, others: Hazard[]): Finding {
    const verdict = this.verdictOn(first);
    const entries = [first, ...others].map(({ object }) => titleOf(object).replace(' ', '/')).join(', ');
    const named = others.map(
      ({ object, version }) => `${titleOf(object)}${version === first.version ? '' : ` (${version})`}`,
    );
    const remedy = `${first.remedy.replace('OBJECTS', () => entries)}.`;
    const isLoss = first.kind === 'unreproducible' || first.kind === 'data-loss';
    const endings = {
      stops: `${remedy} ${isLoss ? 'To let it go' : 'If a `before` hook sees to it'}: accept: [${entries}]`,
      uncertain: remedy,
      accepted: 'The plan accepts that.',
      'through-git': this.release.templating
        ? 'Argo CD will meet that too, unless its sync options provide for it.'
        : 'Flux will meet that too, unless its HelmRelease provides for it.',
    };
    const message = `${first.fact}.${others.length > 0 ? ` Likewise: ${few(named, ', ')}.` : ''} ${endings[verdict]}`;
    return { kind: first.kind, level: verdict === 'stops' ? 'blocker' : 'warning', message };
  }

  private verdictOn({ object, isUncertain }: Hazard): 'stops' | 'uncertain' | 'accepted' | 'through-git' {
    const { accept, namespace, via } = this.release.spec;
    if (isNamedIn(accept, object, namespace)) return 'accepted';
    return via ? 'through-git' : isUncertain ? 'uncertain' : 'stops';
  }
}

/** By hop, then by name, since a hop's objects are tried at once and their answers come in any order. */
function inOrder(hazards: Hazard[]): Hazard[] {
  const versions = hazards.map(({ version }) => version);
  return hazards.toSorted(
    (a, b) =>
      versions.indexOf(a.version) - versions.indexOf(b.version) ||
      titleOf(a.object).localeCompare(titleOf(b.object), 'en'),
  );
}

/** One line for each blocker; undefined if there is none. */
export function refusalIn(findings: readonly Finding[]): string | undefined {
  const blockers = findings.filter(({ level }) => level === 'blocker');
  return blockers.length > 0
    ? few(
        blockers.map(({ message }) => message),
        '\n',
      )
    : undefined;
}
