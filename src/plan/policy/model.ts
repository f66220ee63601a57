import type { Labels } from '../../protocol/selector.js';
import type { Step } from '../model.js';

/** The `spec` of a WorkerPolicy. A list that is absent allows nothing. */
export type Rules = { [K in Key]?: Entries[K][] };

export type Key = keyof Entries;

/** One entry of each list. A list of URLs has its path in the file as its key. */
export interface Entries extends Record<NameKey | UrlKey, string> {
  files: string;
  commands: string[];
  nodes: NodesEntry;
  jobs: JobEntry;
  charts: ChartEntry;
  git: GitEntry;
}

/** The lists whose entries are names, with `/` between their parts. */
export type NameKey =
  'steps' | 'contexts' | 'releases' | 'eks' | 'clusterApi' | 'secrets' | 'configMaps' | 'resources' | 'variables';

export const URL_PURPOSES = [
  'charts',
  'forges',
  'checks',
  'calendars',
  'channels',
  'silences',
  'notifications',
] as const;
export type UrlKey = `urls.${(typeof URL_PURPOSES)[number]}`;

/** In `contexts`, the cluster of a plan that names no context. */
export const CURRENT_CONTEXT = '(current)';

export interface NodesEntry {
  /** Empty selects every node. */
  selector: string;
  disableEviction?: boolean;
  karpenter?: boolean;
}

export interface JobEntry {
  image: string;
  namespace: string;
  serviceAccount?: string;
  priorityClass?: string;
  /** On a node, with host paths, or with a security context that grants anything. */
  privileged?: boolean;
  command?: string[];
  args?: string[];
  /** `NAME` for any value, or `NAME=VALUE`. */
  env?: string[];
}

export interface ChartEntry {
  repository: string;
  chart?: string;
  plainHttp?: boolean;
}

export interface GitEntry {
  url: string;
  branch?: string;
  file?: string;
}

/** What is judged against each list. */
export interface Values extends Omit<Entries, 'nodes' | 'steps'> {
  steps: Step['kind'];
  /** A step's nodes, or with `node` one of them. */
  nodes: NodesEntry & { node?: { name: string; labels: Labels } };
}

/** One thing that a worker is asked to do, with the list that must allow it. */
export type Use<K extends Key = Key> = { [P in K]: { key: P; value: Values[P] } }[K];

/** A policy file after reading. */
export interface PolicyFile {
  name: string;
  rules: Rules;
}
