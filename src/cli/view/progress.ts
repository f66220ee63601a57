import { stripVTControlCharacters } from 'node:util';
import type { Overview } from '../../client/status.js';
import { headlineOf, setAside, notesBesideCaveats, targetLines } from '../../protocol/status-view.js';
import { describeClusterStatus } from '../../protocol/fleet-view.js';
import type { PlanStatus, WaveStatus } from '../../protocol/status.js';
import { visible } from '../../protocol/text.js';
import { toJson } from '../output.js';
import { conditionFacts } from './conditions.js';
import { overviewLines } from './overview.js';
import { linesOfReason, statusLines } from './status.js';
import { PLAIN, styleFor } from './style.js';
import { formatInstant } from '../../protocol/times.js';

/** Shows something that changes: redrawn on a terminal, and as a line for each change elsewhere. */
export interface Progress<T> {
  show(latest: T): void;
  showTrouble(message: string): void;
  close(): void;
}

export function createProgress(stream: NodeJS.WriteStream, asJson: boolean): Progress<PlanStatus> {
  const style = styleFor(stream);
  if (asJson) return changedLines(stream, (status) => [toJson({ ...status, estimatedFinish: undefined })], false);
  return style.isTerminal
    ? redrawn(stream, (status) => statusLines(status, style))
    : changedLines(stream, factsOf, true);
}

export function createOverviewProgress(stream: NodeJS.WriteStream, asJson: boolean): Progress<Overview> {
  const style = styleFor(stream);
  if (asJson) return changedLines(stream, (overview) => [toJson(overview)], false);
  return style.isTerminal
    ? redrawn(stream, (overview) => overviewLines(overview, style))
    : changedLines(stream, (overview) => overviewLines(overview, PLAIN), true);
}

/** A status as lines that stay the same for as long as what they say does. */
function factsOf(status: PlanStatus): string[] {
  const { name, steps, waves, active, waitingFor, caveats = [] } = status;
  const begun = steps.filter(({ state }) => state !== 'Pending');
  return [
    ...targetLines(status),
    ...begun.map((step) =>
      [
        `${step.kind === 'wave' ? 'wave' : 'step'} ${step.name}: ${step.state}`,
        `${step.units.done} of ${step.units.total} done`,
        ...setAside(step),
      ].join(', '),
    ),
    ...steps.flatMap(conditionFacts),
    ...(waves ? waves.flatMap(clusterFacts) : active.map(({ unit, stage }) => `${unit}: ${stage}`)),
    ...waitingFor.flatMap((reason) => {
      const until =
        reason.until === undefined || reason.kind === 'window' ? '' : `, until ${formatInstant(reason.until)}`;
      const isForPeople = ['failure', 'approval', 'review', 'suspension', 'lock', 'worker'].includes(reason.kind);
      const [first, ...log] = linesOfReason(reason);
      return [`waiting for ${first}${until}${isForPeople && reason.clear ? ` [${reason.clear}]` : ''}`, ...log];
    }),
    ...notesBesideCaveats(status).map((note) => `note: ${note}`),
    ...caveats.map((caveat) => `caveat: ${caveat}`),
    `${name}: ${headlineOf(status)}`,
  ].map(visible);
}

/** The clusters that wait are among the reasons. */
function clusterFacts({ clusters }: WaveStatus): string[] {
  return clusters
    .filter(({ phase }) => phase === 'Running' || phase === 'Succeeded' || phase === 'Skipped')
    .map((cluster) => `cluster ${describeClusterStatus(cluster)}`);
}

function changedLines<T>(
  stream: NodeJS.WriteStream,
  linesOf: (latest: T) => string[],
  isStamped: boolean,
): Progress<T> {
  let shown = new Set<string>();
  function write(lines: string[]): void {
    const stamp = isStamped ? `${formatInstant(new Date().toISOString())}  ` : '';
    for (const line of lines) if (!shown.has(line)) stream.write(`${stamp}${line}\n`);
    shown = new Set(lines);
  }
  return {
    show: (latest) => write(linesOf(latest)),
    showTrouble: (message) => write([isStamped ? visible(message) : toJson({ error: message })]),
    close: () => undefined,
  };
}

function redrawn<T>(stream: NodeJS.WriteStream, linesOf: (latest: T) => string[]): Progress<T> {
  let whole: string[] = [];
  let drawn: string[] = [];
  const rowsOf = (line: string): number => Math.max(1, Math.ceil(displayWidth(line) / (stream.columns || 80)));
  function draw(lines: string[]): void {
    if (lines.join('\n') === drawn.join('\n')) return;
    const rows = drawn.reduce((total, line) => total + rowsOf(line), 0);
    stream.write(`${rows > 0 ? `\x1b[${rows}A` : ''}\r\x1b[J${lines.map((line) => `${line}\n`).join('')}`);
    drawn = lines;
  }
  /** What scrolls off the top cannot be erased. */
  function fitted(lines: string[]): string[] {
    let room = (stream.rows || 24) - 1;
    return lines.filter((line) => (room -= rowsOf(line)) >= 0);
  }
  return {
    show: (latest) => draw(fitted((whole = linesOf(latest)))),
    showTrouble: (message) => draw(fitted([visible(message), '', ...whole])),
    close: () => draw(whole),
  };
}

const WIDE = /[\p{Emoji_Presentation}\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/gu;

function displayWidth(line: string): number {
  return [...stripVTControlCharacters(line).replace(/\p{M}/gu, '').replace(WIDE, '..')].length;
}
