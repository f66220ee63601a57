import type { Values } from '../../../plan/model.js';
import { few } from '../../../protocol/text.js';
import { imageKeysIn, imagesLeftBehind, type Running } from '../../../rules/manifest/images.js';
import { type ChartSources, droppedKeys } from '../../../rules/values/dropped.js';
import type { Findings } from './findings.js';

/** A release at one version, as far as it is known. */
export interface ReleaseVersion extends Partial<Running> {
  version: string;
  chart?: ChartSources;
  values: Values;
}

/** Warns of values that a walk makes dead or harmful. Neither makes Helm fail, which is why nobody would notice. */
export class ValuesCheck {
  private readonly dropped = new Set<string>();
  private hasWarnedOfImages = false;
  private previous?: ReleaseVersion;

  constructor(
    private readonly findings: Findings,
    private readonly start: ReleaseVersion | undefined,
  ) {
    this.previous = start;
  }

  /** Hops must come in order. */
  next(current: ReleaseVersion): void {
    const { previous, findings } = this;
    const keys = previous?.chart && current.chart ? droppedKeys(current.values, previous.chart, current.chart) : [];
    const fresh = keys.filter((key) => !this.dropped.has(key));
    for (const key of fresh) this.dropped.add(key);
    if (fresh.length > 0) {
      const remedy = "Find their successors in the chart's upgrade notes, and set those in `versionValues`";
      findings.add(
        'warning',
        'values',
        `${findings.subject(current.version)} no longer reads values that the release sets: ${fresh.join(', ')}. ${remedy}.`,
      );
    }
    const stale = this.hasWarnedOfImages ? [] : leftBehind(previous, current);
    if (stale.length > 0) {
      this.hasWarnedOfImages = true;
      const set = imageKeysIn(current.values);
      const remedy =
        set.length > 0
          ? `The release sets ${few(set, ', ')}: raise that in \`versionValues\`, or drop it with \`resetValues\``
          : "See whether the release's values hold it";
      const move = `moves the app from ${previous?.appVersion} to ${current.appVersion}, but not its image: ${few(stale, ', ')}`;
      findings.add('warning', 'images', `${findings.subject(current.version)} ${move}. ${remedy}.`);
    }
    this.previous = current;
  }

  /** What the whole walk leaves running, if that is not what its app version says. */
  caveat(): string | undefined {
    const { start, previous: end } = this;
    const stale = end ? leftBehind(start, end) : [];
    return stale.length > 0
      ? `its app version is ${end?.appVersion}, but it still runs ${few(stale, ', ')}`
      : undefined;
  }
}

function leftBehind(before: ReleaseVersion | undefined, { appVersion, images }: ReleaseVersion): string[] {
  return before?.images && images ? imagesLeftBehind({ ...before, images: before.images }, { appVersion, images }) : [];
}
