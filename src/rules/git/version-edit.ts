import { VERSION_FIELDS } from '../../plan/flux-names.js';
import { matchesGlob } from '../../plan/glob.js';
import type { ObjectRef } from '../../plan/model.js';
import { type FieldReader, type Located, objectsIn } from '../../plan/yaml/fields.js';
import { TidegateError } from '../../protocol/errors.js';

/** The UTF-8 byte order mark, as Latin-1 reads it. */
const BOM = '\xef\xbb\xbf';

export interface VersionHolder extends ObjectRef {
  kind: string;
  /** Where the version is in its manifest, for a kind that is not Flux's. */
  field?: string;
}

export interface VersionQuery {
  /** What errors call the file. */
  file: string;
  /** The object in the cluster that holds the version. */
  holder: VersionHolder;
  /** Default: the one that the controller goes by. */
  field?: string;
}

/** A version in a file. */
export interface VersionSpot {
  field: string;
  value: string;
  /** The file with this other version there, and every other byte as it was. */
  replacedBy(version: string): Buffer;
}

export function findVersion(content: Buffer, query: VersionQuery): VersionSpot {
  // Latin-1 keeps every byte as it is, whatever the file's encoding. The keys and the version are ASCII.
  const whole = content.toString('latin1');
  const mark = whole.startsWith(BOM) ? BOM : '';
  const text = whole.slice(mark.length);
  const { field, scalar } = fieldIn(chooseObject(objectsIn(query.file, text), query), query);
  const { start, end } = scalar;
  const value = scalar.value.trim();
  return {
    field,
    value,
    replacedBy(version) {
      const source = rewritten(text.slice(start, end), scalar, spelled(version, value, field));
      return Buffer.from(mark + text.slice(0, start) + source + text.slice(end), 'latin1');
    },
  };
}

/** A tag must be spelled as the registry has it. Anywhere else `v` is a matter of style, and the file keeps its own. */
function spelled(version: string, old: string, field: string): string {
  if (!/^\w[\w.+-]*$/.test(version)) throw new TidegateError(`${JSON.stringify(version)} is not a version; exclude it`);
  if (field.endsWith('.tag')) return version.replaceAll('+', '_');
  return `${old.startsWith('v') ? 'v' : ''}${version.replace(/^v/, '')}`;
}

function rewritten(source: string, { type, value }: Located, version: string): string {
  const at = source.lastIndexOf(value.trim());
  const wouldBeNumber = type === 'PLAIN' && !Number.isNaN(Number(version));
  if (at === -1 || wouldBeNumber || (type === 'QUOTE_DOUBLE' && source.includes('\\')))
    return `"${version}"${/\s*$/.exec(source)?.[0] ?? ''}`;
  return source.slice(0, at) + version + source.slice(at + value.trim().length);
}

function chooseObject(objects: FieldReader[], query: VersionQuery): FieldReader {
  const { file, holder, field = holder.field } = query;
  const { kind, name, namespace } = holder;
  const ofKind = objects.filter((read) => read('kind')?.value === kind);
  const exact = ofKind.filter((read) => read('metadata.name')?.value === name);
  const named = exact.length > 0 ? exact : ofKind.filter((read) => mayBecome(read('metadata.name')?.value ?? '', name));
  // A variable that Flux substitutes, a patch or a Chart.yaml. Never another release's object, though, unless
  // the field begins with its kind: a patch with a target may have any name.
  const mayHold = (other = ''): boolean => !isRelease(other) || field?.startsWith(`${other}.`) === true;
  const others = objects.filter((read) => field && read(field) && mayHold(read('kind')?.value));
  const fitting = named.some((read) => !field || read(field)) || others.length === 0 ? named : others;
  // Kustomize may add a namespace, or replace it, so it only decides between namesakes.
  const choices = [namespace, undefined].map((it) =>
    fitting.filter((read) => read('metadata.namespace')?.value === it),
  );
  const [chosen, ...more] = choices.find((choice) => choice.length > 0) ?? fitting;
  if (chosen && more.length === 0) return chosen;
  throw new TidegateError(
    chosen
      ? `${file} has ${more.length + 1} documents that may hold the version of ${kind} ${namespace}/${name}; keep one in this file, or begin via.git.field with its KIND.NAME`
      : `${file} has no ${kind} ${name}, which holds the version; correct via.git.file`,
  );
}

/** As `${APP}-db` may become `shop-db`. */
function mayBecome(written: string, name: string): boolean {
  return written.includes('${') && matchesGlob(written.replace(/\$\{[^}]*\}/g, '*'), name);
}

function isRelease(kind: string): boolean {
  return kind in VERSION_FIELDS || kind === 'Application' || kind === 'ApplicationSet';
}

function fieldIn(read: FieldReader, query: VersionQuery): { field: string; scalar: Located } {
  const { file, holder } = query;
  const known = VERSION_FIELDS[read('kind')?.value ?? ''] ?? [];
  const ruling = known.find(read);
  const field = query.field ?? holder.field ?? ruling ?? known.at(-1) ?? '';
  const place = `${holder.kind} ${holder.name} in ${file}`;
  if (ruling?.endsWith('.digest')) {
    throw new TidegateError(`${place} is pinned by ${ruling}, which beats any version; remove the digest`);
  }
  if (ruling && ruling !== field && known.includes(field)) {
    throw new TidegateError(`${place} has ${ruling}, which Flux prefers to ${field}; correct via.git.field`);
  }
  const scalar = read(field);
  if (scalar) return { field, scalar };
  throw new TidegateError(`${place} has no ${field}; write the deployed version there, or correct via.git.field`);
}
