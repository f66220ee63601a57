import {
  changedIn,
  crdChangesOf,
  labelOf,
  newImagesOf,
  notesOf,
  placeOf,
  summaryOf,
  tallyOf,
} from '../../client/preview-wording.js';
import type { Batch, HopPreview, NodesPreview, Preview, ReleasePreview } from '../../preview/report.js';
import { visible } from '../../protocol/text.js';
import { abridged, excerpt, type Page, paragraph } from './page.js';
import type { Colour } from './style.js';

/** Above this many hops, only added and removed objects are named. */
const MAX_HOPS_IN_FULL = 6;
const MAX_OBJECTS = 12;
const MAX_BATCHES = 20;
const MAX_NODES = 12;
const DIFF_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };

export function stepLines(page: Page, preview: Preview): string[] {
  return preview.steps.flatMap((step) => [
    '',
    ...paragraph(page, `Step ${step.name}: `, summaryOf(step, preview), 'bold'),
    ...(step.kind === 'release' ? hopLines(page, step) : []),
    ...(step.kind === 'nodes' ? batchLines(page, step) : []),
    ...notesOf(step).flatMap((note) => paragraph(page, '  Note: ', note)),
  ]);
}

function hopLines(page: Page, step: ReleasePreview): string[] {
  const { hops } = step;
  const width = Math.max(...hops.map((hop) => labelOf(hop).length));
  return hops.flatMap((hop) => {
    const list = (lead: string, titles: string[], colour?: Colour): string[] =>
      titles.length === 0 ? [] : paragraph(page, `    ${lead} `, byKind(titles), colour);
    const isInFull = hops.length <= MAX_HOPS_IN_FULL || hop.diff !== undefined;
    return [
      ...paragraph(page, `  ${labelOf(hop).padEnd(width)}  `, tallyOf(hop), hop.error ? 'red' : undefined),
      ...imageLines(page, step, hop),
      ...list('+', hop.added, 'green'),
      ...list('-', hop.removed, 'red'),
      ...list('Recreated:', hop.recreated, 'yellow'),
      ...list('Left in place:', hop.kept),
      ...(isInFull ? [...list('~', changedIn(hop)), ...list('Regenerated:', hop.regenerated, 'dim')] : []),
      ...crdLines(page, hop, isInFull),
      ...(hop.diff ? ['', ...hop.diff.split('\n').map((line) => diffLine(page, line)), ''] : []),
    ];
  });
}

/** In a long walk only the CRDs whose served versions change are named. */
function crdLines(page: Page, hop: HopPreview, isInFull: boolean): string[] {
  const parts = crdChangesOf(hop).map(({ change, names }) =>
    isInFull || /^(adds|drops) /.test(change)
      ? `${abridged(names, MAX_OBJECTS)} (${change})`
      : `${names.length} ${change}`,
  );
  return parts.length === 0 ? [] : paragraph(page, '    crds/: ', parts.join('; '));
}

function imageLines(page: Page, step: ReleasePreview, hop: HopPreview): string[] {
  const fresh = newImagesOf(step, hop);
  const others = hop.images.length - fresh.length;
  const shown = (fresh.length > 0 ? fresh : hop.images).map((image) => image.replace(/(?<=@sha256:\w{12})\w+/, '…'));
  const rest = fresh.length === 0 ? ' (unchanged)' : others > 0 ? `; ${others} more unchanged` : '';
  return shown.length === 0 ? [] : paragraph(page, '    Images: ', abridged(shown, MAX_OBJECTS) + rest);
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

function diffLine(page: Page, line: string): string {
  const colour = DIFF_COLOURS[line.slice(0, 1)];
  return colour ? page.paint(colour, visible(line)) : visible(line);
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
