import { formatDuration } from './duration.js';

/** In UTC, so that everyone in an incident reads the same time. */
export function formatInstant(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)}Z`;
}

export function formatRelative(iso: string, now: number): string {
  const ms = Math.round((Date.parse(iso) - now) / 1000) * 1000;
  return `${formatInstant(iso)} (${ms > 0 ? `in ${formatDuration(ms)}` : `${formatDuration(-ms)} ago`})`;
}
