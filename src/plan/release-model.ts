import type { ObjectRef } from './object-ref.js';

// A release step's part of the plan's model.

export interface Release {
  name: string;
  namespace: string;
  repository: string;
  chart: string;
  /** A range in Helm's grammar. */
  version: string;
  /** The digest that the target must have. */
  digest?: string;
  route: Route;
  /** A Secret with `username` and `password`, or `token`, or `.dockerconfigjson`, and optionally `ca.crt`. */
  credentials?: ObjectRef;
  plainHttp: boolean;
  install: boolean;
  crds: 'skip' | 'apply';
  test: boolean;
  timeoutMs: number;
  onFailure: 'halt' | 'rollback';
  resetValues: boolean;
  /** Later ones win: `valuesFiles`, `valuesFrom`, `values`, then the `versionValues` whose range holds the hop. */
  valuesFiles: string[];
  valuesFrom: ValuesSource[];
  values: Values;
  versionValues: VersionValues[];
  /** Applies changed values also when there is no hop to take. */
  applyValues?: boolean;
  /**
   * Objects whose hazards do not stop the step, and objects that are deleted before a hop that cannot update them:
   * `KIND/NAME` or `KIND/NAMESPACE/NAME`, in lower case and singular.
   */
  accept?: string[];
  recreate?: string[];
  /** Default: true. */
  wait?: boolean;
  forceConflicts?: boolean;
  postRenderer?: string[];
  /** The chart's earlier name. */
  renamedFrom?: string;
  verify?: Verification;
  via?: Via;
  /** These three are for a plan that follows. Without `drift`, it is `warn`. */
  drift?: 'off' | 'warn' | 'correct';
  driftIgnore?: DriftIgnore[];
  minimumAgeMs?: number;
}

export interface VersionValues {
  versions: string;
  valuesFiles?: string[];
  valuesFrom?: ValuesSource[];
  values: Values;
}

/** Exactly one of these files on the worker. */
export interface Verification {
  keyring?: string;
  cosignKey?: string;
}

export interface DriftIgnore {
  /** JSON pointers. */
  paths: string[];
  target?: { kind?: string; name?: string; namespace?: string; labelSelector?: string };
}

/** Each hop is a commit that a controller deploys. */
export interface Via {
  git: GitTarget;
  /** Without it, the controller is Flux. */
  argocd?: ArgoApplication;
  /** The other releases of this cluster that the version feeds. Each hop awaits them too. */
  alsoUpgrades?: ObjectRef[];
  /** What the version feeds that cannot be awaited, such as another cluster, as a refusal names it. */
  alsoChanges?: string[];
}

export interface ArgoApplication {
  application: string;
  namespace: string;
  /** The kubeconfig context of Argo CD's cluster. Default: the plan's. */
  context?: string;
}

export interface GitTarget {
  url: string;
  /** Default: the repository's own default. */
  branch?: string;
  /** From the repository's root. */
  file: string;
  /** Keys joined by dots. Default: the field that the controller goes by. */
  field?: string;
  credentials?: ObjectRef;
  /** With it, a hop is merged and not pushed. */
  pullRequest?: PullRequestTarget;
  /** The server is not asked whether the branch takes pushes, since a protection may exempt some files. */
  ignoresProtection?: boolean;
}

export type ForgeKind = 'github' | 'gitlab' | 'gitea';

export interface PullRequestTarget {
  provider: ForgeKind;
  /** The root of the REST API. Default: the provider's usual place on the repository's host. */
  api?: string;
  /** Default: those of the repository. */
  credentials?: ObjectRef;
  mergeMethod?: 'merge' | 'squash' | 'rebase';
  /** The least number of approvals, whatever the branch requires. */
  approvals?: number;
}

export interface Route {
  path: 'every-version' | 'every-minor' | 'every-major' | 'direct' | string[];
  /** What the ranges of a list of stops are matched against. */
  stopsBy: 'chart' | 'app';
  exclude: string[];
  finishMinor: boolean;
  /** Minors, such as `1.12`, that may be absent from the repository; `true` for any. */
  acceptMissingMinors: string[] | boolean;
  /** Exactly these hops, whatever the rest says, and the version from which they were worked out. */
  pinned?: { version: string; digest?: string }[];
  pinnedFrom?: string;
}

export type Values = Record<string, unknown>;

export interface ValuesSource extends ObjectRef {
  kind: 'Secret' | 'ConfigMap';
  valuesKey: string;
  targetPath?: string;
  optional: boolean;
}
