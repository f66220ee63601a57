import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { coversPath } from '../glob.js';
import { formatSize, LIMITS } from '../limits.js';
import { InvalidDocument, printable } from '../validation.js';
import { decodeText } from '../yaml/encoding.js';
import { type NamedText, readTextFile } from '../yaml/text.js';
import { type Manifest, manifestsOf } from './manifests.js';
import type { Note } from './warnings.js';

const OUR_GROUP = /(helm\.toolkit\.fluxcd\.io|upgrade\.cattle\.io|argoproj\.io)\//;
/** At the top of a document, or of a List's item: a CRD or a reference has it further in. */
const OUR_KIND = /(^\uFEFF?(- |\{.*)?|"|^- .*\n {2})kind"?\s*:\s*["']?(HelmRelease|Plan|Application(Set)?)\b/m;
const FLUX_OBJECT = /^\uFEFF?apiVersion:.*\.fluxcd\.io\//m;

export interface Input extends NamedText {
  /** It was found in a folder, and not named, so it may be anything. */
  isFound?: boolean;
  /** Why its objects may differ from what is in the cluster. */
  doubt?: string;
}

/** Reads files, the YAML and JSON files anywhere under folders, and standard input for `-`. */
export async function readInputs(paths: string[], exclude: readonly string[] = []): Promise<Input[]> {
  const inputs = new Map<string, Input>();
  let bytes = 0;
  for (const path of new Set(paths)) {
    const isFolder = path !== '-' && (await stat(path).catch(() => undefined))?.isDirectory();
    if (!isFolder) inputs.set(path, await readTextFile(path, LIMITS.fileBytes));
    for await (const name of isFolder ? filesUnder(path, (it) => isExcluded([it, relative(path, it)], exclude)) : []) {
      const text = inputs.has(name) ? undefined : await textOf(name);
      if (text !== undefined) inputs.set(name, { name, text, isFound: true });
      bytes += text?.length ?? 0;
      if (inputs.size > LIMITS.repositoryFiles || bytes > LIMITS.repositoryBytes) {
        const limits = `${LIMITS.repositoryFiles} files to import, or ${formatSize(LIMITS.repositoryBytes)}`;
        throw new UsageError(`There are more than ${limits}. Name a smaller folder, or use --exclude.`);
      }
    }
  }
  return [...inputs.values()];
}

/** `names` are the ways to spell one path. */
export function isExcluded(names: readonly string[], patterns: readonly string[]): boolean {
  return patterns.some((pattern) => names.some((name) => coversPath(pattern, name)));
}

/** Whether a text is meant to hold something that becomes a step, be it valid or not. */
export function looksImportable(text: string): boolean {
  return OUR_GROUP.test(text) && OUR_KIND.test(text);
}

/** A broken file is an error if it was named, or is evidently ours. Any other is passed over. */
export function manifestsIn(input: Input, notes: Note[]): Manifest[] {
  try {
    return manifestsOf(input);
  } catch (error) {
    if (!(error instanceof InvalidDocument) || !input.isFound) throw error;
    const [first] = error.mistakes;
    if (!first || !(looksImportable(input.text) || FLUX_OBJECT.test(input.text))) return [];
    const line = input.text.split(/\r\n?|\n/)[(first.position?.line ?? 0) - 1] ?? '';
    const isTemplate = /\{\{|\{%|<%/.test(line) || /^\s*\{(\{-|%)/m.test(input.text);
    if (!isTemplate && looksImportable(input.text)) {
      const remedy = ' Or pass the file over with --exclude.';
      throw new InvalidDocument(error.mistakes.map((issue) => ({ ...issue, message: issue.message + remedy })));
    }
    const cause = isTemplate ? 'it is a template' : 'it is no valid YAML';
    notes.push({ ...first, path: [], message: `${cause}, and is passed over.` });
    return [];
  }
}

async function* filesUnder(folder: string, isLeftOut: (path: string) => boolean): AsyncGenerator<string> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    const remedy = 'Check its permissions, or use --exclude.';
    throw new UsageError(printable(`${folder}: cannot be read (${messageOf(error)}). ${remedy}`));
  });
  const isChart = entries.some(({ name }) => name === 'Chart.yaml');
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.name.startsWith('.') || entry.name === 'node_modules' || (isChart && entry.name === 'templates'))
      continue;
    if (entry.isDirectory())
      yield* isLeftOut(`${path}/-`) && isLeftOut(`${path}/-/-`) ? [] : filesUnder(path, isLeftOut);
    else if (/\.(ya?ml|json)$|^Kustomization$/i.test(entry.name) && !isLeftOut(path)) yield path;
  }
}

/** Undefined for what is too large, binary, a dangling link or no regular file. */
async function textOf(path: string): Promise<string | undefined> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile() || found.size > LIMITS.repositoryFileBytes) return undefined;
  const bytes = await readFile(path).catch((error: unknown) => {
    const remedy = 'Make the file readable, or use --exclude.';
    throw new UsageError(printable(`${path}: cannot be read (${messageOf(error)}). ${remedy}`));
  });
  const { text, remark } = decodeText(bytes);
  if (remark && looksImportable(text)) console.warn(printable(`Warning: ${path} ${remark}. Save it as UTF-8.`));
  return text.includes('\0') && !looksImportable(text) ? undefined : text;
}
