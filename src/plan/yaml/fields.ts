import { type Document, isAlias, isMap, isScalar, isSeq, parseAllDocuments, type Scalar } from 'yaml';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { LIMITS } from '../limits.js';
import { parseYaml } from './parse.js';

const OPTIONS = { schema: 'failsafe', uniqueKeys: false } as const;
/** The keys by which a field names an entry of a list, as `dependencies.redis.version` does. */
const ENTRY_NAMES = ['alias', 'name', 'chart'];
/** In a longer list, finding each entry's rivals would take too long. */
const MAX_NAMED_ENTRIES = 100;

/** A scalar, and the offsets at which it is written. */
export interface Located {
  value: string;
  type: Scalar['type'];
  start: number;
  end: number;
}

/**
 * Reads one object by a path with dots. In a list, a key is an index or an entry's name. The path goes on into a
 * literal block that holds YAML, as an inline patch does. It may begin with the object's `KIND.NAME`, and then reads no other.
 */
export type FieldReader = (field: string) => Located | undefined;

/** A reader for each document of a file, and for each item of a List. */
export function objectsIn(file: string, written: string): FieldReader[] {
  const text = withLineFeeds(written);
  try {
    // For its limits, and for errors that quote nothing.
    parseYaml({ name: file, text }, () => 'text');
  } catch (error) {
    throw new TidegateError(messageOf(error).split('\n', 1).join());
  }
  return parseAllDocuments(text, OPTIONS).flatMap((document) => {
    const items = childOf(document, document.contents, 'items');
    const roots = isSeq(items) ? items.items : [document.contents];
    return roots.map((root) => {
      const prefix = `${titleOf(document, root)}.`;
      return (field: string) =>
        locate(
          { document, text, offset: 0 },
          root,
          (field.startsWith(prefix) ? field.slice(prefix.length) : field).split('.'),
        );
    });
  });
}

/** The parser takes a lone carriage return for no line end. Every offset stays as it is. */
function withLineFeeds(text: string): string {
  return text.replace(/\r(?!\n)/g, '\n');
}

/** As in `Kustomization.apps`. */
function titleOf(document: Document, root: unknown): string | undefined {
  const [kind, name] = [
    childOf(document, root, 'kind'),
    childOf(document, childOf(document, root, 'metadata'), 'name'),
  ];
  return isScalar<string>(kind) && isScalar<string>(name) ? `${kind.value}.${name.value}` : undefined;
}

interface Source {
  document: Document;
  text: string;
  /** Where `text` begins in the file. */
  offset: number;
}

function locate(source: Source, node: unknown, keys: string[]): Located | undefined {
  const [key, ...rest] = keys;
  if (!isScalar<string>(node))
    return key === undefined ? undefined : locate(source, childOf(source.document, node, key), rest);
  const [start = 0, end = 0] = node.range ?? [];
  if (key === undefined) {
    const { value, type } = node;
    return value.trim() === '' ? undefined : { value, type, start: source.offset + start, end: source.offset + end };
  }
  if (node.type !== 'BLOCK_LITERAL') return undefined;
  const begin = source.text.indexOf('\n', start) + 1;
  const text = source.text.slice(begin, end);
  const [document] = parseAllDocuments(text, OPTIONS);
  return document && locate({ document, text, offset: source.offset + begin }, document.contents, keys);
}

/** Follows aliases and merge keys to where the value is written. */
function childOf(document: Document, parent: unknown, key: string, seen = new Set<unknown>()): unknown {
  const resolve = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  const collection = resolve(parent);
  if (isSeq(collection))
    return resolve(/^\d+$/.test(key) ? collection.items[Number(key)] : entryCalled(document, collection.items, key));
  if (!isMap(collection) || seen.has(collection)) return undefined;
  seen.add(collection);
  const at = (name: string): unknown =>
    collection.items.findLast((it) => isScalar(it.key) && it.key.value === name)?.value;
  const merged = resolve(at('<<'));
  const bases = isSeq(merged) ? merged.items : [merged];
  return resolve(at(key)) ?? bases.map((base) => childOf(document, base, key, seen)).find(Boolean);
}

/** Undefined if several entries have that name. */
function entryCalled(document: Document, entries: unknown[], name: string): unknown {
  const isCalled = (entry: unknown): boolean => nameOf(document, entry) === name;
  const [entry, rival] = entries.filter((it) => !isSeq(isAlias(it) ? it.resolve(document) : it) && isCalled(it));
  return rival ? undefined : entry;
}

export interface Named extends Located {
  /** What a reader finds it by. A key with a dot leaves it without one. */
  field?: string;
  /** The `KIND.NAME` of its object. */
  document?: string;
}

/** Every value of a text in its order, with those of its inline patches. */
export function scalarsIn(written: string, offset = 0, above: string[] = []): Named[] {
  const text = withLineFeeds(written);
  function visit(document: Document, node: unknown, keys: string[]): Named[] {
    if (keys.length > LIMITS.nesting) return [];
    if (isMap(node))
      return node.items.flatMap(({ key, value }) =>
        visit(document, value, [...keys, isScalar(key) ? String(key.value) : '']),
      );
    if (isSeq(node))
      return node.items.flatMap((item, index) =>
        visit(document, item, [...keys, entryKey(document, node.items, index)]),
      );
    if (!isScalar<string>(node) || typeof node.value !== 'string') return [];
    const [start = 0, end = 0] = node.range ?? [];
    if (node.type === 'BLOCK_LITERAL' && keys.some((key) => /^patch/.test(key))) {
      const begin = text.indexOf('\n', start) + 1;
      return scalarsIn(text.slice(begin, end), offset + begin, keys);
    }
    const field = keys.every((key) => /^[\w-]+$/.test(key)) ? keys.join('.') : undefined;
    return [{ field, value: node.value, type: node.type, start: offset + start, end: offset + end }];
  }
  return parseAllDocuments(text, OPTIONS).flatMap((document) => {
    const items = above.length === 0 ? childOf(document, document.contents, 'items') : undefined;
    return (isSeq(items) ? items.items : [document.contents]).flatMap((root) => {
      const title = titleOf(document, root);
      return visit(document, root, above).map((scalar) => ({ ...scalar, document: title }));
    });
  });
}

/** A name outlasts a change of the list's order, which an index does not. */
function entryKey(document: Document, entries: unknown[], index: number): string {
  const name =
    isMap(entries[index]) && entries.length <= MAX_NAMED_ENTRIES ? nameOf(document, entries[index]) : undefined;
  const isUsable = name !== undefined && /^(?!\d+$)[\w-]+$/.test(name) && entryCalled(document, entries, name);
  return isUsable ? name : String(index);
}

function nameOf(document: Document, entry: unknown): string | undefined {
  const name = ENTRY_NAMES.map((key) => childOf(document, entry, key)).find(isScalar)?.value;
  return typeof name === 'string' ? name : undefined;
}
