import { parse as parseLossless, stringify as stringifyLossless } from 'lossless-json';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { z } from 'zod';
import type { Values } from '../../plan/model.js';

const MAX_RECORD_BYTES = 64 * 2 ** 20;
const ATTEMPT_LABEL = 'tidegate.io/attempt';
const REVISION_LABEL = 'tidegate.io/revision';
const DEADLINE_LABEL = 'tidegate.io/deadline';

/** The labels that Tidegate puts on a revision that its helm makes. */
export interface AttemptLabels {
  /** The key of the supervised helm process. It begins with `upgrade` or `rollback`. */
  attempt: string;
  /** Epoch milliseconds by which that process has been killed, wherever it runs. */
  deadline: number;
}

/** A revision as the labels of its Secret tell it. */
export interface Revision {
  number: number;
  status: string;
  /** Present only if Tidegate made this very revision. */
  mark?: AttemptLabels;
  secret: { name: string; uid: string; resourceVersion: string };
}

export interface Hook {
  name: string;
  kind: string;
  manifest: string;
  events: string[];
  /** The phase of its last run. */
  phase?: string;
}

/** What a revision's Secret holds. All of it but the chart's name and version may be secret. */
export interface RevisionRecord {
  chart: string;
  version: string;
  appVersion?: string;
  kubeVersion?: string;
  description: string;
  /** A whole number that a JavaScript number would round is a bigint. */
  values: Values;
  manifest: string;
  hooks: Hook[];
  /** Helm 4 made it by server-side apply, and will make the next one so too. */
  isServerSide?: boolean;
}

export function markLabels(mark: AttemptLabels, revision: number): Record<string, string> {
  return {
    [ATTEMPT_LABEL]: mark.attempt,
    [REVISION_LABEL]: String(revision),
    [DEADLINE_LABEL]: String(Math.ceil(mark.deadline / 1000)),
  };
}

/**
 * A revision's attempt labels. Helm copies labels to later revisions, so they count only on the revision that they
 * name.
 */
export function markIn(labels: Record<string, string>): AttemptLabels | undefined {
  const attempt = labels[ATTEMPT_LABEL];
  const deadline = Number(labels[DEADLINE_LABEL]) * 1000;
  const counts = attempt && labels[REVISION_LABEL] === labels.version && Number.isFinite(deadline);
  return counts ? { attempt, deadline } : undefined;
}

const storedHook = z.object({
  name: z.string().default(''),
  kind: z.string().default(''),
  manifest: z.string().default(''),
  events: z.array(z.string()).default([]),
  last_run: z.object({ phase: z.string().optional(), started_at: z.string().optional() }).optional(),
});

const storedRelease = z.object({
  chart: z.object({
    metadata: z.object({
      name: z.string(),
      version: z.string(),
      appVersion: z.string().optional(),
      kubeVersion: z.string().optional(),
    }),
  }),
  info: z.object({ description: z.string().default(''), last_deployed: z.string().optional() }),
  config: z.custom<Values>((value) => typeof value === 'object').nullish(),
  manifest: z.string().default(''),
  hooks: z.array(storedHook).nullish(),
  apply_method: z.string().optional(),
});

const storedFiles = z.array(z.object({ name: z.string(), data: z.string().nullish() })).nullish();

const storedChart = z.object({
  chart: z.object({
    metadata: z.looseObject({ name: z.string(), dependencies: z.array(z.unknown()).nullish() }),
    values: z.unknown().optional(),
    schema: z.string().nullish(),
    templates: storedFiles,
    files: storedFiles,
  }),
  manifest: z.string().default(''),
});

/** `data` is the Secret's `release` key as the API server sends it. */
export async function decodeRecord(data: string): Promise<RevisionRecord> {
  const { chart, info, config, manifest, hooks, apply_method } = storedRelease.parse(await unpack(data));
  // A rollback copies its target's hooks together with their last runs, which were not this revision's.
  const isInherited = (startedAt = ''): boolean =>
    info.description.startsWith('Rollback') && Date.parse(startedAt) < Date.parse(info.last_deployed ?? '');
  return {
    chart: chart.metadata.name,
    version: chart.metadata.version,
    appVersion: chart.metadata.appVersion,
    kubeVersion: chart.metadata.kubeVersion,
    description: info.description,
    values: config ?? {},
    manifest,
    isServerSide: apply_method === 'ssa',
    hooks: (hooks ?? []).map(({ last_run, ...hook }) => ({
      ...hook,
      phase: isInherited(last_run?.started_at) ? undefined : last_run?.phase,
    })),
  };
}

/** The files of the chart that a revision was made from. Helm stores no subcharts, so with those it is undefined. */
export async function decodeChart(data: string): Promise<Map<string, Buffer> | undefined> {
  const { chart, manifest } = storedChart.parse(await unpack(data));
  const { metadata, values, schema, templates, files } = chart;
  if (!templates || metadata.dependencies?.length || /^# Source: [^/]+\/charts\//m.test(manifest)) return undefined;
  const stored = [...templates, ...(files ?? []), ...(schema ? [{ name: 'values.schema.json', data: schema }] : [])];
  return new Map([
    ['Chart.yaml', Buffer.from(JSON.stringify(metadata))],
    ['values.yaml', Buffer.from(stringifyLossless(values ?? {}) ?? '')],
    ...stored.map(({ name, data }) => [name, Buffer.from(data ?? '', 'base64')] as const),
  ]);
}

/** The same record with the status `failed`, as helm itself leaves it when it is asked to stop. */
export async function encodeAsFailed(data: string, description: string): Promise<string> {
  const release = (await unpack(data)) as { info?: object };
  const json = stringifyLossless({ ...release, info: { ...release.info, status: 'failed', description } }) ?? '';
  const packed = await promisify(gzip)(json);
  return Buffer.from(packed.toString('base64')).toString('base64');
}

/** Helm stores base64 of gzipped JSON, and the API server adds base64 of its own. Old records are not gzipped. */
async function unpack(data: string): Promise<unknown> {
  const bytes = Buffer.from(Buffer.from(data, 'base64').toString('latin1'), 'base64');
  const zipped = bytes[0] === 0x1f && bytes[1] === 0x8b;
  const json = zipped ? await promisify(gunzip)(bytes, { maxOutputLength: MAX_RECORD_BYTES }) : bytes;
  const text = json.toString();
  // The lossless parser is several times slower, and few records need it.
  return /[:,[]-?\d{16,19}[,}\]]/.test(text) ? parseLossless(text, undefined, numberOrInt64) : JSON.parse(text);
}

function numberOrInt64(text: string): number | bigint {
  const isRounded = /^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text));
  return isRounded && BigInt.asIntN(64, BigInt(text)) === BigInt(text) ? BigInt(text) : Number(text);
}
