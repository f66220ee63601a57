import { formatDuration } from '../protocol/duration.js';
import { shorten } from '../protocol/text.js';
import { axisOf, type Axis } from './axis.js';
import { markup, type Markup } from './markup.js';
import type { Report, Span, UnitSpan } from './report.js';
import { timeOf } from './tables.js';

const [WIDTH, LABELS, HEAD, ROW] = [1040, 190, 46, 22];
const CHARACTER = 6.4;
/** Up to this many units each get a row of their own; more share one for each step. */
const MAX_ROWS = 40;

interface Row {
  label: string;
  bars: (Span & { style: string; text?: string })[];
}

/** Units against windows, freezes and suspensions, as inline SVG. */
export function timelineOf(report: Report): Markup {
  const axis = axisOf(report);
  const x = (instant: number): number => Math.round((LABELS + axis.place(instant) * (WIDTH - LABELS - 8)) * 10) / 10;
  const rows = [...calendarRows(report), ...unitRows(report.units)];
  const height = HEAD + rows.length * ROW + 6;
  const band = ({ from, to }: Pick<Span, 'from' | 'to'>, style: string): Markup =>
    markup`<rect class="${style}" x="${x(from)}" y="${HEAD}" width="${x(to) - x(from)}" height="${height - HEAD}"/>`;
  const squeezed = axis.stretches.filter(({ isSqueezed }) => isSqueezed);
  return markup`<svg viewBox="0 0 ${WIDTH} ${height}" role="img" aria-label="Timeline of units, windows, freezes and suspensions">
<pattern id="hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><line class="rule" y2="7"/></pattern>
${(report.windows ?? []).map((span) => band(span, 'open'))}
${squeezed.map((stretch) => band(stretch, 'squeezed'))}
${squeezed.map(({ from, to }) => fitting(formatDuration(to - from), x(to) - x(from)) && markup`<text class="faint" text-anchor="middle" x="${(x(from) + x(to)) / 2}" y="${HEAD - 5}">${formatDuration(to - from)}</text>`)}
${ticks(axis, x, height)}
${rows.map((row, index) => rowOf(row, HEAD + index * ROW, x))}
</svg>`;
}

function fitting(text: string, width: number): boolean {
  return text.length * CHARACTER < width;
}

function calendarRows({ windows, freezes, suspensions }: Report): Row[] {
  const rows = [
    { label: 'Window open', bars: (windows ?? []).map((span) => ({ ...span, style: 'window' })) },
    { label: 'Freeze', bars: freezes.map((span) => ({ ...span, style: 'freeze', text: span.label })) },
    { label: 'Suspended', bars: suspensions.map((span) => ({ ...span, style: 'suspension', text: span.label })) },
  ];
  return rows.filter(({ bars }, index) => bars.length > 0 || (index === 0 && windows));
}

function unitRows(units: UnitSpan[]): Row[] {
  const isFew = new Set(units.map(({ step, label }) => `${step} ${label}`)).size <= MAX_ROWS;
  const rows = new Map<string, Row>();
  // Trouble is drawn last, so that it shows in a shared row.
  for (const unit of isFew
    ? units
    : units.toSorted((a, b) => Number(b.result === 'done') - Number(a.result === 'done'))) {
    const key = isFew ? `${unit.step} ${unit.label}` : unit.step;
    const row = rows.get(key) ?? { label: isFew ? unit.label : unit.step, bars: [] };
    row.bars.push({ ...unit, style: `unit ${unit.result}`, label: `${unit.label}: ${unit.result}; ${unit.allowedBy}` });
    rows.set(key, row);
  }
  return [...rows.values()];
}

function rowOf({ label, bars }: Row, top: number, x: (instant: number) => number): Markup {
  const drawn = bars.map(({ from, to, style, label: title, text = '' }) => {
    const width = Math.max(2, x(to) - x(from));
    const room = Math.floor((width - 8) / CHARACTER);
    return markup`<g><title>${title} (${timeOf(from)}, ${formatDuration(to - from)})</title><rect class="${style}" x="${x(from)}" y="${top + 3}" width="${width}" height="${ROW - 6}" rx="3"/>${
      text !== '' &&
      room > 3 &&
      markup`<text class="inside" x="${x(from) + 5}" y="${top + 15}">${shorten(text, room)}</text>`
    }</g>`;
  });
  return markup`<text x="0" y="${top + 15}">${shorten(label, Math.floor(LABELS / 7))}</text>${drawn}\n`;
}

/** As many as fit, and first of all where work begins. */
function ticks({ stretches }: Axis, x: (instant: number) => number, height: number): Markup[] {
  const labelWidth = 90;
  const placed: number[] = [];
  return stretches
    .toSorted((a, b) => Number(b.isBusy) - Number(a.isBusy))
    .flatMap(({ from }) => {
      if (x(from) > WIDTH - labelWidth || placed.some((other) => Math.abs(other - x(from)) < labelWidth)) return [];
      placed.push(x(from));
      const [date, time] = timeOf(from).split(' ');
      return markup`<line class="rule" x1="${x(from)}" x2="${x(from)}" y1="2" y2="${height}"/><text class="faint" x="${x(from) + 4}" y="11">${date}</text><text class="faint" x="${x(from) + 4}" y="24">${time}</text>`;
    });
}
