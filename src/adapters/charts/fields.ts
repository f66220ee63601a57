// Repositories and their settings are read leniently: a part of the wrong shape counts as absent.

export function fieldsOf(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Record<string, unknown>) : {};
}

export function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

export function jsonFields(text: string | Buffer): Record<string, unknown> {
  try {
    return fieldsOf(JSON.parse(text.toString()));
  } catch {
    return {};
  }
}
