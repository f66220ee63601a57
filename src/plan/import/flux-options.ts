import type { Mapping } from '../json.js';
import type { Checkout } from './checkout.js';
import type { Origin } from './rendering.js';

export interface FluxOptions {
  /** For objects that name none. */
  namespace?: string;
  /** The repository's URL, for `via` steps. */
  git?: string;
  branch?: string;
  /** The cluster whose Applications are imported, as Argo CD names it. */
  destination?: string;
  /** `patch`, `minor` or `major`: how far a step may go past an exact version. */
  widen?: string;
  /** Where each input is in its Git checkout, by its name. */
  checkouts?: ReadonlyMap<string, Checkout>;
  /** For the objects that were built from a repository, by their bodies. */
  origins?: ReadonlyMap<Mapping, Origin>;
  /** Why the objects of an input may differ from what is in the cluster, by its name. */
  doubts?: ReadonlyMap<string, string>;
}
