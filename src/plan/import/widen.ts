import { isExact, parseVersion } from '../version-range.js';

export const WIDTHS = ['patch', 'minor', 'major'] as const;
export type Width = (typeof WIDTHS)[number];

/** The range from an exact version on in which at most that part of it changes. A range stays as it is. */
export function widened(text: string, width: Width): string {
  const version = isExact(text) ? parseVersion(text) : undefined;
  if (!version) return text;
  // To Helm, `~0.0.0` is any version.
  if (width === 'patch')
    return version.major + version.minor > 0 ? `~${version.version}` : `>=${version.version} <0.1.0`;
  if (width === 'major') return `>=${version.version}`;
  // Below 1.0.0, a caret would keep the minor.
  return version.major > 0 ? `^${version.version}` : `>=${version.version} <1.0.0`;
}
