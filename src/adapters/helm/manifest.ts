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

/** The objects of a rendered or stored manifest. Documents of a kind that is not `wanted` are not even parsed. */
export function objectsIn(manifest: string, wanted: (kind: string) => boolean = () => true): ManifestObject[] {
  return manifest
    .split(SEPARATOR)
    .filter((text) => {
      const kind = KIND.exec(text)?.[1];
      return kind === undefined || kind.endsWith('List') || wanted(kind);
    })
    .flatMap((text) => flatten(read(text)))
    .filter(({ kind }) => wanted(kind));
}

/** The objects of `helm template --include-crds` that come from a crds/ folder, a subchart's included. */
export function crdsIn(rendered: string): ManifestObject[] {
  return objectsIn(byFolder(rendered).crds);
}

/** Tells the documents of `helm template --include-crds` that come from a crds/ folder from those of templates. */
export function byFolder(rendered: string): { crds: string; templates: string } {
  const [crds, templates]: [string[], string[]] = [[], []];
  let source = '';
  for (const text of rendered.split(SEPARATOR)) {
    // Only the first document of a file names it.
    source = SOURCE.exec(text)?.[1] ?? source;
    (/^([^/]+\/(charts\/[^/]+\/)*)?crds\/(?!templates\/)/.test(source) ? crds : templates).push(text);
  }
  return { crds: crds.join('\n---'), templates: templates.join('\n---') };
}

/** Like `objectsIn`, for a reader that needs only metadata: a CRD's spec, which is nearly all of it, is not parsed. */
export function headersIn(manifest: string, wanted: (kind: string) => boolean): ManifestObject[] {
  const documents = manifest.split(SEPARATOR).map((text) => {
    if (KIND.exec(text)?.[1] !== 'CustomResourceDefinition') return text;
    return text
      .split(/^(?=\w)/m)
      .filter((field) => !field.startsWith('spec:'))
      .join('');
  });
  return objectsIn(documents.join('\n---'), wanted);
}

/** As leniently as Helm, which has accepted it. A parser's error would quote the text, which may be a Secret. */
function read(text: string): unknown {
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
