import { type Alias, isAlias, isMap, isScalar, isSeq, type ParsedNode, Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { isMapping } from '../json.js';
import { LIMITS } from '../limits.js';
import type { Path } from '../validation.js';
import { kubernetesScalar, losslessScalar } from './scalars.js';
import { STARS, TOO_DEEP, TOO_LARGE } from './syntax.js';

/**
 * How unquoted scalars are read.
 * - kubernetes: as Helm and kubectl do, which also let a later key, repeated or merged, replace an earlier one.
 * - lossless: as numbers and booleans only where their spelling survives.
 * - text: as they are spelled.
 */
export type Dialect = 'kubernetes' | 'lossless' | 'text';

/** Where in the text an entry of a list or mapping is. */
export interface Offsets {
  key: number;
  value: number;
}

/** Something that JSON cannot hold. The message never quotes the text. */
export interface ConversionIssue {
  offset: number;
  path: Path;
  message: string;
}

type Node = ParsedNode | null;
type Entry = { value: unknown; offsets: Offsets };

const CORE_TAG = 'tag:yaml.org,2002:';
const MAX_EXPANDED_CHARACTERS = 16 * 2 ** 20;

/** Ends a conversion that has passed a limit. */
export class Overflow extends Error {}

/** Turns the nodes of one text into plain JSON, with aliases and merge keys resolved, and remembers where each value was. */
export class Converter {
  readonly conversionIssues: ConversionIssue[] = [];
  readonly offsets = new WeakMap<object, Map<string | number, Offsets>>();
  private readonly dialectAt: (path: Path) => Dialect;
  private readonly anchors = new Map<string, ParsedNode>();
  private readonly targets = new Map<Alias, ParsedNode | undefined>();
  private readonly seen = new Set<ParsedNode>();
  private values = 0;
  private characters = 0;
  private depth = 0;

  constructor(dialectAt: (path: Path) => Dialect) {
    this.dialectAt = dialectAt;
  }

  convert(written: Node, path: Path): unknown {
    const node = this.resolve(written, path);
    if (!node) return null;
    this.values += 1;
    this.characters += isScalar(node) ? String(node.value).length : 0;
    if (this.values > LIMITS.yamlValues || this.characters > MAX_EXPANDED_CHARACTERS) {
      this.overflow(node, TOO_LARGE);
    }
    if (node.tag && !node.tag.startsWith(CORE_TAG)) {
      return this.addIssue(node, path, 'a value that begins with ! is a YAML tag. Put it in quotes.');
    }
    if (isScalar(node)) return this.scalar(node, path);

    if (this.depth >= LIMITS.nesting) this.overflow(node, TOO_DEEP);
    this.depth += 1;
    const value = isSeq(node) ? this.list(node, path) : isMap(node) ? this.mapping(node, path) : null;
    this.depth -= 1;
    return value;
  }

  /** Nodes are first met in the order of the text, so an alias finds the last anchor before it. */
  private resolve(node: Node, path: Path): Node {
    if (!node) return null;
    if (!isAlias(node)) {
      if (node.anchor && !this.seen.has(node)) this.anchors.set(node.anchor, node);
      if (node.anchor) this.seen.add(node);
      return node;
    }
    if (!this.targets.has(node)) this.targets.set(node, this.anchors.get(node.source));
    if (this.targets.size > LIMITS.aliases) this.overflow(node, `more than ${LIMITS.aliases} aliases. Use fewer.`);
    const target = this.targets.get(node);
    if (!target) return this.addIssue(node, path, STARS);
    if (target.range[2] > node.range[0])
      this.overflow(node, 'this alias is inside its own anchor, so it has no end. Remove it.');
    return target;
  }

  private scalar(node: Scalar.Parsed, path: Path): unknown {
    const text = node.source;
    const tag = node.tag?.replace(CORE_TAG, '');
    if (tag === 'binary') return Buffer.from(text, 'base64').toString();
    const typed = tag !== undefined && ['int', 'float', 'bool', 'null'].includes(tag);
    if (!typed && (tag !== undefined || node.type !== Scalar.PLAIN)) return text;

    const dialect = this.dialectAt(path);
    if (dialect === 'text') return text === '' ? null : text;
    // A JavaScript number would round it, so its digits are kept as text.
    if (/^-?[1-9]\d{15,18}$/.test(text) && !Number.isSafeInteger(Number(text))) return text;
    const value = dialect === 'kubernetes' ? kubernetesScalar(text) : losslessScalar(text);
    return Number.isNaN(value) ? this.addIssue(node, path, 'JSON has no infinity or NaN. Put it in quotes.') : value;
  }

  private list(node: YAMLSeq.Parsed, path: Path): unknown[] {
    const list = node.items.map((item, index) => this.convert(item, [...path, index]));
    const offsets = node.items.map((item, index) => [index, { key: item.range[0], value: item.range[0] }] as const);
    this.offsets.set(list, new Map(offsets));
    return list;
  }

  private mapping(node: YAMLMap.Parsed, path: Path): object {
    const lastWins = this.dialectAt(path) === 'kubernetes';
    const entries = new Map<string, Entry>();
    const written = new Set<string>();
    for (const { key, value } of node.items) {
      if (isScalar(key) && key.source === '<<' && key.type === Scalar.PLAIN) {
        const merged = [...this.merged(value, path)].filter(([name]) => lastWins || !entries.has(name));
        for (const [name, entry] of merged) entries.set(name, entry);
        continue;
      }
      const name = this.keyName(key, path, lastWins);
      if (name === null) continue;
      if (written.has(name) && !lastWins) this.addIssue(key, [...path, name], 'this key is written twice. Keep one.');
      written.add(name);
      const offsets = { key: key.range[0], value: (isScalar(value) && value.source ? value : key).range[0] };
      entries.set(name, { value: this.convert(value, [...path, name]), offsets });
    }
    const mapping = Object.fromEntries([...entries].map(([name, { value }]) => [name, value]));
    this.offsets.set(mapping, new Map([...entries].map(([name, { offsets }]) => [name, offsets])));
    return mapping;
  }

  private keyName(key: ParsedNode, path: Path, typed: boolean): string | null {
    const node = this.resolve(key, path);
    if (!node) return null;
    if (!isScalar(node))
      return this.addIssue(key, path, 'a value that begins with {{ is a mapping to YAML. Put it in quotes.');
    return typed && node.type === Scalar.PLAIN && !node.tag ? String(kubernetesScalar(node.source)) : node.source;
  }

  /** The entries that `<<` brings in. Of several mappings, the first wins. */
  private merged(node: Node, path: Path): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    const written = this.resolve(node, path);
    for (const source of isSeq(written) ? written.items : [written]) {
      const mapping = this.convert(source, path);
      if (!isMapping(mapping)) {
        if (source) this.addIssue(source, path, '<< merges only mappings. Give it the alias of one.');
        continue;
      }
      for (const [key, offsets] of this.offsets.get(mapping) ?? []) {
        if (!entries.has(String(key))) entries.set(String(key), { value: mapping[key], offsets });
      }
    }
    return entries;
  }

  private addIssue(node: ParsedNode, path: Path, message: string): null {
    this.conversionIssues.push({ offset: node.range[0], path, message });
    return null;
  }

  private overflow(node: ParsedNode, message: string): never {
    this.addIssue(node, [], message);
    throw new Overflow();
  }
}
