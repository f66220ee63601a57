import { scalarsIn } from '../plan/yaml/fields.js';
import { SourceFile, type Tree } from './tree.js';
import { bareVersion } from './versions.js';

const MARKER = /-tidegate(\d+)x/g;

/** A place where a version is written. */
export interface Spot {
  file: string;
  /** In the grammar of `via.git.field`. Absent if that cannot name it. */
  field?: string;
}

/**
 * A tree in which each place that holds one of some versions has its own marker after it. Whatever kustomize and Flux
 * then do, the marker that comes out says where the version came from.
 */
export class MarkedTree {
  readonly tree: Tree;
  private readonly spots: Spot[] = [];

  constructor(original: Tree, paths: Iterable<string>, versions: readonly string[]) {
    const wanted = new Set(versions.map(bareVersion));
    const spellings = [...wanted].map((version) => version.replace(/\+.*/, ''));
    const files = [...paths].flatMap((path) => original.files.get(path) ?? []);
    const candidates = files.filter(({ text }) => spellings.some((it) => text.includes(it)));
    this.tree = original.with(candidates.flatMap((file) => this.marked(file, wanted)));
  }

  /** The spot whose marker ends a rendered version. */
  spotOf(rendered: string | undefined): Spot | undefined {
    const [only, ...more] = this.spotsIn(rendered ?? '');
    return more.length === 0 && rendered?.endsWith('x') ? only : undefined;
  }

  spotsIn(text: string): Spot[] {
    return [...text.matchAll(MARKER)].flatMap(([, index]) => this.spots[Number(index)] ?? []);
  }

  private marked({ path, text }: SourceFile, wanted: Set<string>): SourceFile[] {
    let [result, done] = ['', 0];
    for (const { field, value, start, end } of scalarsIn(text)) {
      const at = text.slice(start, end).lastIndexOf(value.trim());
      if (at === -1 || !wanted.has(bareVersion(value))) continue;
      const stop = start + at + value.trim().length;
      result += `${text.slice(done, stop)}-tidegate${this.spots.push({ file: path, field }) - 1}x`;
      done = stop;
    }
    return done === 0 ? [] : [new SourceFile(path, Buffer.from(result + text.slice(done)))];
  }
}
