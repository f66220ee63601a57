import { LRUCache } from 'lru-cache';
import { createHash } from 'node:crypto';
import { parseDocument, visit } from 'yaml';
import { kubernetesScalar } from '../../plan/yaml/scalars.js';

export interface ManifestObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; annotations?: Record<string, unknown> };
  [field: string]: unknown;
}

const SEPARATOR = /^---(?=\s|$)/m;
const SOURCE = /^# Source: (.*)$/m;
/** Big, and of no interest to most readers: a chart's CRDs can be megabytes. */
const KIND = /^kind: *["']?(\w+)["']?\s*$/m;

/** Parsed documents and specs of CRDs, which nobody may change. Their size is that of their text. */
const parsed = new LRUCache<string, object>({ maxSize: 12 * 2 ** 20, ttl: 300_000, ttlAutopurge: true });

/** The objects of a rendered or stored manifest. Documents of a kind that is not `wanted` are not even parsed. */
export function objectsIn(manifest: string, wanted: (kind: string) => boolean = () => true): ManifestObject[] {
  return manifest
    .split(SEPARATOR)
    .filter((text) => {
      const kind = KIND.exec(text)?.[1];
      return kind === undefined || kind.endsWith('List') || wanted(kind);
    })
    .flatMap((text) => flatten(readObject(text)))
    .filter(({ kind }) => wanted(kind));
}

/** The documents of `helm template --include-crds` that come from a crds/ folder, a subchart's included. */
export function crdFilesIn(rendered: string): string[] {
  let source = '';
  return rendered.split(SEPARATOR).filter((text) => {
    // Only the first document of a file names it.
    source = SOURCE.exec(text)?.[1] ?? source;
    return /^([^/]+\/(charts\/[^/]+\/)*)?crds\/(?!templates\/)/.test(source);
  });
}

/** A CRD's spec is nearly all of it, and seldom changes from one version of a chart to the next, so it is parsed once. */
function readObject(text: string): unknown {
  const fields = KIND.exec(text)?.[1] === 'CustomResourceDefinition' ? text.split(/^(?=\w)/m) : [];
  const spec = fields.find((field) => field.startsWith('spec:'));
  if (spec === undefined) return structuredClone(readOnce(text));
  const shared = readOnce(spec);
  // It may use an anchor from outside itself.
  if (!shared) return readYaml(text);
  return { ...(readYaml(fields.filter((field) => field !== spec).join('')) as object), ...shared };
}

/** A hop reads the same documents many times: as rendered, as stored, and as the start of the next. */
function readOnce(text: string): object | undefined {
  const key = createHash('sha256').update(text).digest('hex');
  const document = parsed.get(key) ?? readYaml(text);
  if (typeof document !== 'object' || document === null) return undefined;
  parsed.set(key, document, { size: text.length });
  return document;
}

/** As leniently as Helm, which has accepted it. A parser's error would quote the text, which may be a Secret. */
export function readYaml(text: string): unknown {
  try {
    const document = parseDocument(text, { uniqueKeys: false, merge: true, logLevel: 'silent' });
    visit(document, {
      // To Helm, `defaultMode: 0644` is 420 and `yes` is true.
      Scalar(role, node) {
        if (role !== 'key' && node.type === 'PLAIN' && !node.tag) node.value = kubernetesScalar(node.source ?? '');
      },
    });
    return document.toJS({ maxAliasCount: 10_000 });
  } catch {
    return undefined;
  }
}

function flatten(document: unknown): ManifestObject[] {
  const { apiVersion, kind, metadata, items } = (document ?? {}) as Partial<ManifestObject>;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') return [];
  if (kind.endsWith('List') && Array.isArray(items)) return items.flatMap(flatten);
  return metadata?.name ? [document as ManifestObject] : [];
}
