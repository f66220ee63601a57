import { posix } from 'node:path';
import type { ArtifactCopy, FluxObject, FluxRef } from '../../adapters/flux/objects.js';

/** The copy operations by which an ArtifactGenerator makes one of its ExternalArtifacts. */
export function copiesInto(artifact: FluxObject, generator: FluxObject): ArtifactCopy[] {
  // What a `pathPattern` has captured is in the artifact's labels.
  const filled = (text: string): string =>
    text.replace(/\{(\w+)\}/g, (all, key: string) => artifact.labels[key] ?? all);
  return (generator.copies ?? [])
    .filter((copy) => filled(copy.artifact) === artifact.name)
    .map((copy) => ({ ...copy, from: filled(copy.from), to: filled(copy.to) }));
}

/** The source that a path of an artifact is copied from, and its path there. The nearest copy counts, and then the last. */
export function originOf(path: string, copies: readonly ArtifactCopy[]): { source: FluxRef; path: string } | undefined {
  const wanted = partsOf(path);
  const [copy] = copies
    .map(endsOf)
    .filter(({ to }) => to.every((part, index) => part === wanted[index]))
    .reverse()
    .sort((a, b) => b.to.length - a.to.length);
  return copy && { source: copy.source, path: posix.join('.', ...copy.from, ...wanted.slice(copy.to.length)) };
}

/** As with `cp -r`, a folder or a file keeps its name inside the target, and a pattern's matches lose their folder. */
function endsOf({ source, from, to }: ArtifactCopy): { source: FluxRef; from: string[]; to: string[] } {
  const parts = partsOf(from);
  const pattern = parts.findIndex((part) => /[*?[{]/.test(part));
  if (pattern !== -1) return { source, from: parts.slice(0, pattern), to: partsOf(to) };
  const isRenamed = /\.ya?ml$/.test(from) && /[^/]$/.test(to);
  return { source, from: parts, to: [...partsOf(to), ...(isRenamed ? [] : parts.slice(-1))] };
}

function partsOf(path: string): string[] {
  return posix.join('/', path).split('/').filter(Boolean);
}
