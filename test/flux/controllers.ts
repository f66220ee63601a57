import type { Sandbox } from '../support/sandbox.js';

/** Flux's controllers on a sandbox: real.ts, or stand-in.ts. Both pass over objects with the label ASLEEP. */
export interface Controllers {
  /** Whether ArtifactGenerators are reconciled, which takes source-watcher. */
  readonly hasGenerators: boolean;
  /** Installs the CRDs too. */
  start(sandbox: Sandbox): Promise<void>;
  /** Throws what went wrong in the background. */
  stop(): Promise<void>;
  /** A GitRepository's `url` for a bare repository on this machine. */
  gitUrl(path: string): string;
  /** An OCIRepository's `url` for these versions of one of the sandbox's charts. */
  ociUrl(chart: string, versions: string[]): Promise<string>;
}
