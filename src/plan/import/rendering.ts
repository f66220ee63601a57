import type { Mapping } from '../json.js';
import type { Path } from '../validation.js';
import type { Manifest } from './manifests.js';
import type { Note } from './warnings.js';

/** What building a repository tells of an object, beyond its manifest. */
export interface Origin {
  /** The HelmReleases that its Kustomizations wait for. */
  after: Manifest[];
  /** Where a variable could not be filled in. Absent if no Flux Kustomization applies it, so that none was. */
  unresolved?: Path[];
  /** Why it may differ from what is in the cluster. */
  doubts: string[];
  /** Where a version of it is written, by its field in the built object. */
  placeOf(field: string): VersionPlace | { problem: string } | undefined;
}

/** What `via.git` must name to change a version. */
export interface VersionPlace {
  file: string;
  field: string;
  /** The same for all objects whose version is written there. */
  key: string;
  /** All Helm releases of the cluster that it feeds, imported or not, as `NAMESPACE/NAME`, or `/NAME`. */
  releases: string[];
  /** The other entries of the repository that it feeds. */
  elsewhere: string[];
}

/** One cluster's objects, as kustomize and Flux would make them from a repository. */
export interface Rendering {
  manifests: Manifest[];
  /** By an object's body. */
  origins: ReadonlyMap<Mapping, Origin>;
  notes: Note[];
}
