import type { Batch, HopPreview, NodesPreview, Preview, ReleasePreview, StepPreview } from '../../preview/report.js';
import { plural, visible } from '../../protocol/text.js';
import { abridged, excerpt, type Page, paragraph } from './page.js';
import type { Colour } from './style.js';

/** Above this many hops, only added and removed objects are named. */
const MAX_HOPS_IN_FULL = 6;
const MAX_OBJECTS = 12;
const MAX_BATCHES = 20;
const MAX_NODES = 12;
const DIFF_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };

export function stepLines(page: Page, preview: Preview): string[] {
  return preview.steps.flatMap((step) => {
    const isBlocked = preview.blockers.some((blocker) => blocker.step === step.name);
    const { summary, lines } = describeStep(page, step, preview.kubernetes);
    return [
      '',
      ...paragraph(page, `Step ${step.name}: `, `${summary}${isBlocked ? ' (blocked)' : ''}`, 'bold'),
      ...lines,
      ...notesOf(step).flatMap((note) => paragraph(page, '  Note: ', note)),
    ];
  });
}

function describeStep(page: Page, step: StepPreview, kubernetes: string): { summary: string; lines: string[] } {
  switch (step.kind) {
    case 'release':
      return { summary: releaseSummary(step, kubernetes), lines: hopLines(page, step.hops) };
    case 'nodes':
      return { summary: nodesSummary(step), lines: batchLines(page, step) };
  }
}

function notesOf(step: StepPreview): string[] {
  const regenerates = step.kind === 'release' && step.hops.some(({ regenerated }) => regenerated.length > 0);
  const meaning = 'a regenerated object differs only in values that the chart makes up each time, such as passwords';
  return regenerates ? [...step.notes, meaning] : step.notes;
}

function releaseSummary({ release, from, hops, kubernetes }: ReleasePreview, now: string): string {
  const to = hops.at(-1)?.version;
  if (to === undefined) return `release ${release}${from === undefined ? '' : `, already at ${from}`}`;
  if (hops.every(({ purpose }) => purpose)) return `release ${release}, new values at ${to}`;
  const walk = from === undefined ? `installed at ${to}` : `${from} → ${to} in ${plural(hops.length, 'hop')}`;
  return `release ${release}, ${walk}${kubernetes === now ? '' : `, by then on Kubernetes ${kubernetes}`}`;
}

function hopLines(page: Page, hops: HopPreview[]): string[] {
  const labelOf = ({ version, appVersion }: HopPreview): string =>
    appVersion && appVersion !== version ? `${version} (app ${appVersion})` : version;
  const width = Math.max(...hops.map((hop) => labelOf(hop).length));
  return hops.flatMap((hop) => {
    const list = (lead: string, titles: string[], colour?: Colour): string[] =>
      titles.length === 0 ? [] : paragraph(page, `    ${lead} `, byKind(titles), colour);
    const isInFull = hops.length <= MAX_HOPS_IN_FULL || hop.diff !== undefined;
    return [
      ...paragraph(page, `  ${labelOf(hop).padEnd(width)}  `, tallyOf(hop), hop.error ? 'red' : undefined),
      ...list('+', hop.added, 'green'),
      ...list('-', hop.removed, 'red'),
      ...list('Left in place:', hop.kept),
      ...(isInFull ? [...list('~', hop.changed), ...list('Regenerated:', hop.regenerated, 'dim')] : []),
      ...(hop.diff ? ['', ...hop.diff.split('\n').map((line) => diffLine(page, line)), ''] : []),
    ];
  });
}

/** As in `Deployment core, portal; Service core`. */
function byKind(titles: string[]): string {
  const kinds = new Map<string, string[]>();
  for (const title of titles) {
    const [kind = '', ...name] = title.split(' ');
    kinds.set(kind, [...(kinds.get(kind) ?? []), name.join(' ')]);
  }
  return [...kinds].map(([kind, names]) => `${kind} ${abridged(names, MAX_OBJECTS)}`).join('; ');
}

function tallyOf({ rendered, error, added, changed, removed, kept, regenerated }: HopPreview): string {
  if (!rendered) return error === undefined ? 'not rendered' : 'cannot be rendered';
  const counts = { added, changed, removed, 'left in place': kept, regenerated };
  const parts = Object.entries(counts).flatMap(([word, { length }]) => (length > 0 ? `${length} ${word}` : []));
  return parts.join(', ') || 'no object changes';
}

function diffLine(page: Page, line: string): string {
  const colour = DIFF_COLOURS[line.slice(0, 1)];
  return colour ? page.paint(colour, visible(line)) : visible(line);
}

function nodesSummary({ version, nodes, batches, done, ignored }: NodesPreview): string {
  const rounds = batches.length === 1 ? '1 batch' : `${batches.length} batches`;
  return [
    `${plural(nodes.length, 'node')}${version === undefined ? '' : ` to ${version}`}${nodes.length > 1 ? ` in ${rounds}` : ''}`,
    ...(done.length > 0 ? [`${done.length} done already`] : []),
    ...(ignored.length > 0 ? [`${ignored.length} ignored`] : []),
  ].join(', ');
}

/** Batches that follow one another in one place. */
interface Stretch {
  first: number;
  place: string;
  batches: Batch[];
}

function batchLines(page: Page, { batches, ignored }: NodesPreview): string[] {
  const stretches: Stretch[] = [];
  for (const [index, batch] of batches.entries()) {
    const last = stretches.at(-1);
    if (batches.length > MAX_BATCHES && last?.place === placeOf(batch)) last.batches.push(batch);
    else stretches.push({ first: index + 1, place: placeOf(batch), batches: [batch] });
  }
  const width = Math.max(...stretches.map((stretch) => numberOf(stretch).length));
  return [
    ...excerpt(stretches, MAX_BATCHES, (it) => paragraph(page, `  ${numberOf(it).padStart(width)}  `, describe(it))),
    ...(ignored.length > 0 ? paragraph(page, '  Ignored: ', abridged(ignored, MAX_NODES)) : []),
  ];
}

function placeOf({ controlPlane, zone, hostsTidegate }: Batch): string {
  const place = controlPlane ? 'control plane' : zone && `zone ${zone}`;
  return [place, hostsTidegate && 'hosts Tidegate or Temporal'].filter(Boolean).join(', ');
}

function numberOf({ first, batches }: Stretch): string {
  return batches.length > 1 ? `${first}-${first + batches.length - 1}` : `${first}`;
}

function describe({ place, batches }: Stretch): string {
  const nodes = batches.flatMap((batch) => batch.nodes);
  const widest = Math.max(...batches.map((batch) => batch.nodes.length));
  const pace = widest === 1 ? 'one by one' : `up to ${widest} at a time`;
  const remarks = [place, batches.length > 1 && pace];
  const remark = remarks.filter(Boolean).join(', ');
  return `${abridged(nodes, nodes.length > MAX_NODES ? 5 : MAX_NODES)}${remark && `; ${remark}`}`;
}
