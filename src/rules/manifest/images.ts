import type { ManifestObject } from '../../adapters/helm/manifest.js';
import { isMapping } from '../../plan/json.js';

/** The images that a release runs at one version. */
export interface Running {
  appVersion?: string;
  images: readonly string[];
}

/** The images of pod templates, and of custom resources, which by custom call theirs `image` too. */
export function imagesIn(objects: readonly ManifestObject[]): string[] {
  function within(value: unknown): string[] {
    if (Array.isArray(value)) return value.flatMap(within);
    return Object.entries(isMapping(value) ? value : {}).flatMap(([key, part]) =>
      key === 'image' && typeof part === 'string' && part !== '' ? [part] : within(part),
    );
  }
  const specs = objects.flatMap(({ kind, spec }) => (kind === 'CustomResourceDefinition' ? [] : [spec]));
  return [...new Set(within(specs))].sort();
}

/**
 * The images that stay although the app version moves: all, if none moves, and otherwise those that are tagged with the
 * old app version beside no image of the new one.
 */
export function imagesLeftBehind(before: Running, after: Running): string[] {
  const [old, next] = [before, after].map(({ appVersion }) => appVersion?.replace(/^v/, ''));
  if (!old || !next || old === next || after.images.some((image) => isTagged(image, next))) return [];
  const kept = after.images.filter((image) => before.images.includes(image));
  const ofOldApp = after.images.filter((image) => isTagged(image, old));
  return ofOldApp.length > 0 || kept.length < after.images.length ? ofOldApp : kept;
}

function isTagged(image: string, version: string): boolean {
  const tag = /:v?([^/:]+)$/.exec(image.replace(/@.*/, ''))?.[1] ?? '';
  return tag === version || tag.startsWith(`${version}-`);
}

/** The keys of some values that seem to fix an image's version, as `controller.image.tag` does. */
export function imageKeysIn(values: unknown, path = ''): string[] {
  if (isMapping(values)) return Object.entries(values).flatMap(([key, part]) => imageKeysIn(part, `${path}.${key}`));
  return values && /\.(\w*(tag|digest|image)|version)$/i.test(path) ? [path.slice(1)] : [];
}
