import {
  changedIn,
  crdChangesOf,
  labelOf,
  newImagesOf,
  notesOf,
  placeOf,
  summaryOf,
  tallyOf,
} from '../client/preview-wording.js';
import type { Finding, HopPreview, NodesPreview, Preview, ReleasePreview } from '../preview/report.js';
import type { Table } from './tables.js';

/** A part of a preview's page, in HTML and in Markdown alike. */
export interface Section {
  title: string;
  items?: string[];
  tables?: Table[];
  diffs?: { title: string; diff: string }[];
}

/** What a reviewer must decide on comes first, and the diffs last. */
export function sectionsOf(preview: Preview): Section[] {
  const { blockers, warnings, steps } = preview;
  const sections: Section[] = [
    { title: 'Blockers', items: itemsOf(blockers) },
    { title: 'Data may be lost', items: itemsOf(warnings.filter(({ kind }) => kind === 'data-loss')) },
    { title: 'Warnings', items: itemsOf(warnings.filter(({ kind }) => kind !== 'data-loss')) },
  ].filter(({ items }) => items.length > 0);
  for (const step of steps) {
    const tables = step.kind === 'release' ? [hopsTable(step)] : step.kind === 'nodes' ? [batchesTable(step)] : [];
    sections.push({ title: `Step ${step.name}`, items: [summaryOf(step, preview), ...notesOf(step)], tables });
  }
  if (preview.windows.length > 0)
    sections.push({ title: 'Timeline', items: preview.assumptions, tables: [windowsTable(preview)] });
  const releases = steps.filter((step) => step.kind === 'release').filter(({ hops }) => hops.length > 0);
  for (const { name, hops } of releases) {
    const diffs = hops.flatMap((hop) =>
      hop.diff ? [{ title: `${labelOf(hop)}: ${tallyOf(hop)}`, diff: hop.diff }] : [],
    );
    if (diffs.length > 0) sections.push({ title: `Diff of ${name}`, diffs });
  }
  const rows = releases.flatMap(({ name, hops }) => hops.map(({ version, digest = '' }) => [name, version, digest]));
  if (rows.length > 0) sections.push({ title: 'Charts', tables: [{ columns: ['Step', 'Version', 'Digest'], rows }] });
  return sections;
}

function itemsOf(findings: Finding[]): string[] {
  return findings.map(({ step, message }) => `${step}: ${message}`);
}

function hopsTable(step: ReleasePreview): Table {
  const rows = step.hops.map((hop) => [labelOf(hop), imagesOf(step, hop), changesOf(hop)]);
  const start =
    step.from === undefined || rows.length === 0 ? [] : [[`${step.from} (now)`, step.images.join('\n'), '']];
  return { columns: ['Version', 'New images', 'Changes'], rows: [...start, ...rows] };
}

function imagesOf(step: ReleasePreview, hop: HopPreview): string {
  return newImagesOf(step, hop).join('\n') || (hop.rendered ? 'none' : '');
}

function changesOf(hop: HopPreview): string {
  const { removed, recreated, added, kept } = hop;
  const lists = {
    Removed: removed,
    Recreated: recreated,
    Added: added,
    'Left in place': kept,
    Changed: changedIn(hop),
  };
  const lines = [
    ...Object.entries(lists).flatMap(([word, titles]) => (titles.length > 0 ? [`${word}: ${titles.join(', ')}`] : [])),
    ...crdChangesOf(hop).map(({ change, names }) => `crds/, ${change}: ${names.join(', ')}`),
  ];
  return [...(hop.rendered && lines.length > 0 ? [] : [tallyOf(hop)]), ...lines].join('\n');
}

function batchesTable({ batches }: NodesPreview): Table {
  const rows = batches.map((batch, index) => [String(index + 1), batch.nodes.join(', '), placeOf(batch)]);
  return { columns: ['Batch', 'Nodes', 'Where'], rows };
}

function windowsTable({ windows }: Preview): Table {
  const timeOf = (iso: string): string => iso.slice(0, 16).replace('T', ' ');
  const rows = windows.flatMap(({ steps }) =>
    steps.map(({ name, units, begins, ends }) => [timeOf(begins), timeOf(ends), name, String(units.length)]),
  );
  return { columns: ['From (UTC)', 'To', 'Step', 'Units'], rows };
}
