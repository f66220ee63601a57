import { joined, type Report } from './report.js';

export interface Stretch {
  from: number;
  to: number;
  /** Its place on the axis, from 0 to 1. */
  left: number;
  right: number;
  isBusy: boolean;
  /** Drawn shorter than it was. */
  isSqueezed: boolean;
}

export interface Axis {
  stretches: Stretch[];
  place: (instant: number) => number;
}

/** Units take minutes and the waits between them weeks, so on a true scale no unit would show: long waits are squeezed. */
export function axisOf({ from, to, units, windows = [], freezes, suspensions }: Report): Axis {
  const busy = joined(units.map((unit) => ({ ...unit, label: '' })));
  const edges = [...busy, ...windows, ...freezes, ...suspensions].flatMap((span) => [span.from, span.to]);
  const instants = [...new Set([from, ...edges, to])].sort((a, b) => a - b);
  const parts = instants.slice(1).map((end, index) => {
    const start = instants[index] ?? from;
    return { from: start, to: end, isBusy: busy.some((span) => span.from <= start && end <= span.to) };
  });

  const busyMs = busy.reduce((total, span) => total + span.to - span.from, 0);
  const longWaits = parts.filter((part) => !part.isBusy && part.to - part.from > busyMs / 8).length;
  const longestWait = busyMs > 0 ? busyMs / Math.max(4, longWaits) : Infinity;
  const widths = parts.map((part) => Math.min(part.to - part.from, part.isBusy ? Infinity : longestWait));
  const total = widths.reduce((sum, width) => sum + width, 0);

  let edge = 0;
  const stretches = parts.map((part, index): Stretch => {
    const width = widths[index] ?? 0;
    const left = edge / total;
    edge += width;
    return { ...part, left, right: edge / total, isSqueezed: width < part.to - part.from };
  });
  function place(instant: number): number {
    const stretch = stretches.find((candidate) => instant <= candidate.to);
    if (!stretch) return 1;
    return (
      stretch.left +
      ((stretch.right - stretch.left) * Math.max(0, instant - stretch.from)) / (stretch.to - stretch.from)
    );
  }
  return { stretches, place };
}
