import type { Check } from '../reviews.js';
import type { Branch } from './answers.js';

const STATES = new Map<string, Check['state']>([
  ['success', 'passed'],
  ['skipped', 'passed'],
  ['warning', 'passed'],
  ['failure', 'failed'],
  ['error', 'failed'],
]);
const GLOB_SYNTAX: Record<string, string> = { '?': '.', '{': '(?:', '}': ')' };

/** Each context's latest status, and a pending one for each required pattern that none matches. */
export function checksOf(statuses: { context: string; status: string }[], base: Branch): Check[] {
  const checks = statuses.map(({ context, status }) => ({ name: context, state: STATES.get(status) ?? 'pending' }));
  if (!base.enable_status_check) return checks;
  // With no pattern, the server wants at least one status.
  const patterns = base.status_check_contexts.length > 0 ? base.status_check_contexts : ['*'];
  const missing = patterns.filter((pattern) => !checks.some(({ name }) => matchesGlob(pattern, name)));
  return [...checks, ...missing.map((name): Check => ({ name, state: 'pending' }))];
}

/** The syntax of gobwas/glob without separators, so `*` matches a slash too. A broken pattern matches itself. */
export function matchesGlob(pattern: string, text: string): boolean {
  let depth = 0;
  const source = pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]|\*+|[^\w ]/gs, (token) => {
    if (token.startsWith('*')) return '.*';
    if (token.startsWith('[') && token.length > 1) return token.replace(/^\[!/, '[^');
    if (token === ',' && depth > 0) return '|';
    if (token === '}' && depth === 0) return '\\}';
    depth += Number(token === '{') - Number(token === '}');
    return GLOB_SYNTAX[token] ?? token.slice(-1).replace(/\W/, '\\$&');
  });
  try {
    return new RegExp(`^${source}$`, 's').test(text);
  } catch {
    return pattern === text;
  }
}
