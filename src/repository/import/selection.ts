import { isArgoObject } from '../../plan/import/argocd-steps.js';
import { isHelmRelease } from '../../plan/import/flux-release.js';
import type { Manifest } from '../../plan/import/manifests.js';
import { isSucPlan } from '../../plan/import/suc-plan.js';
import type { AppliedObject } from '../cluster.js';
import { isWithin } from '../tree.js';

/** The part of a repository that is to be imported. */
export class Selection {
  constructor(
    /** The files and folders that were named, from the root. */
    readonly paths: readonly string[],
    readonly excludes: (path: string) => boolean,
  ) {}

  hasFile(path: string): boolean {
    return this.paths.some((named) => isWithin(named, path)) && !this.excludes(path);
  }

  /** It is written in a named path, or included from one. */
  has(object: AppliedObject): boolean {
    return filesAbove(object).some((file) => this.hasFile(file)) && !this.isExcluded(object);
  }

  isExcluded(object: AppliedObject): boolean {
    return filesAbove(object).some(this.excludes);
  }

  importables(objects: readonly AppliedObject[]): AppliedObject[] {
    return objects.filter((it) => isImportable(it) && this.has(it));
  }
}

export function isImportable(object: Manifest): boolean {
  return isHelmRelease(object) || isSucPlan(object) || isArgoObject(object);
}

function filesAbove(object: AppliedObject): string[] {
  return chainOf(object).flatMap(({ file, through }) => [file, ...through]);
}

/** An object, and the Flux Kustomizations above it. */
export function chainOf(object: AppliedObject): AppliedObject[] {
  const chain = [object];
  for (let by = object.by; by; by = by.by) chain.push(by);
  return chain;
}
