import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { extract, pack } from 'tar-stream';
import type { Values } from '../../plan/model.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { readYaml } from '../helm/manifest.js';
import { fieldsOf } from './fields.js';

/** Helm's own limit. */
const MAX_UNPACKED_BYTES = 100 * 2 ** 20;
const MAX_SUBCHART_DEPTH = 5;
const SUBCHARTS = String.raw`^((?:charts/[^/]+/)*)`;
const TEMPLATE = new RegExp(`${SUBCHARTS}templates/`);
const CRD_FILE = new RegExp(String.raw`${SUBCHARTS}crds/.*\.(yaml|yml|json)$`, 'i');
const VALUES_FILE = new RegExp(String.raw`${SUBCHARTS}values\.yaml$`);
const PACKED_SUBCHART = new RegExp(String.raw`${SUBCHARTS}charts/[^/]+\.tgz$`);

/** By their paths in the chart, as in `templates/service.yaml`. */
type Files = Map<string, Buffer>;

/** A chart's archive, and what can be known of it without rendering it. */
export class Chart {
  /** The text of all templates, those of subcharts included. */
  readonly templates: string;
  #defaults?: Values;

  private constructor(
    readonly archive: string,
    private readonly files: Files,
  ) {
    this.templates = this.textsOf(TEMPLATE).join('\n');
  }

  /** `subject` is what an error calls it. */
  static async read(archive: string, subject: string): Promise<Chart> {
    try {
      return new Chart(archive, await unpack(await readFile(archive), { bytes: MAX_UNPACKED_BYTES }, 0));
    } catch (error) {
      throw new TidegateError(
        `${subject} is not a chart archive of at most 100 MiB: ${messageOf(error)}; fix the repository, or exclude it`,
      );
    }
  }

  /** Whether `helm template` alone may render it otherwise than `helm upgrade` does. */
  get readsCluster(): boolean {
    return this.usesLookup || /\.Release\.Revision|\.APIVersions/.test(this.templates);
  }

  get kubeVersion(): string | undefined {
    const { kubeVersion } = fieldsOf(readYaml(this.files.get('Chart.yaml')?.toString() ?? ''));
    return typeof kubeVersion === 'string' ? kubeVersion : undefined;
  }

  get usesLookup(): boolean {
    return /\blookup\s+["($.]/.test(this.templates);
  }

  /** Whether any file has that text. `tpl` can make a template of each, values.yaml included. */
  mentions(pattern: RegExp): boolean {
    return [...this.files.values()].some((content) => pattern.test(content.toString()));
  }

  /** The files in crds/, also of subcharts that the values may disable. */
  get crdFiles(): string[] {
    return this.textsOf(CRD_FILE);
  }

  get hasSubchartCrds(): boolean {
    return [...this.files.keys()].some((path) => CRD_FILE.exec(path)?.[1]);
  }

  /** Its values.yaml, with each subchart's under that one's name. */
  get defaults(): Values {
    return (this.#defaults ??= this.defaultsIn(''));
  }

  private defaultsIn(folder: string): Values {
    const own = fieldsOf(readYaml(this.files.get(`${folder}values.yaml`)?.toString() ?? ''));
    const subcharts = [...this.files.keys()].flatMap((path) => {
      const home = VALUES_FILE.exec(path)?.[1] ?? '';
      const name = home.split('/').at(-2) ?? '';
      return home === `${folder}charts/${name}/` ? [[name, { ...this.defaultsIn(home), ...fieldsOf(own[name]) }]] : [];
    });
    return { ...own, ...(Object.fromEntries(subcharts) as Values) };
  }

  private textsOf(pattern: RegExp): string[] {
    return [...this.files].flatMap(([path, content]) => (pattern.test(path) ? [content.toString()] : []));
  }
}

export async function packChart(files: Files): Promise<Buffer> {
  const tar = pack();
  for (const [name, content] of files) tar.entry({ name: `chart/${name}`, mtime: new Date(0) }, content);
  tar.finalize();
  return promisify(gzip)(await buffer(tar));
}

async function unpack(archive: Buffer, room: { bytes: number }, depth: number, folder = ''): Promise<Files> {
  const bytes = await promisify(gunzip)(archive, { maxOutputLength: Math.max(1, room.bytes) });
  room.bytes -= bytes.length;
  const files: Files = new Map();
  const tar = extract();
  tar.end(bytes);
  for await (const entry of tar) {
    const { name } = entry.header;
    // An archive's top folder is the chart's name, which stays in a subchart's path.
    const path = depth === 0 ? name.slice(name.indexOf('/') + 1) : folder + name;
    const content = await buffer(entry);
    const isPacked = depth < MAX_SUBCHART_DEPTH && PACKED_SUBCHART.test(path);
    const found = isPacked
      ? await unpack(content, room, depth + 1, path.replace(/[^/]*$/, ''))
      : [[path, content] as const];
    for (const [place, file] of found) files.set(place, file);
  }
  return files;
}
