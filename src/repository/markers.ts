import { scalarsIn } from '../plan/yaml/fields.js';
import { TidegateError } from '../protocol/errors.js';
import { findVersion, type VersionHolder } from '../rules/git/version-edit.js';
import { SourceFile, type Tree } from './tree.js';
import { bareVersion } from './versions.js';

const MARKER = /-tidegate(\d+)x/g;
const FIELD = /^[\w-]+(\.[\w-]+){0,23}$/;

/** A place where a version is written. */
export interface Spot {
  file: string;
  /** In the grammar of `via.git.field`. Absent if that cannot name it. */
  field?: string;
  /** The `KIND.NAME` of its document. */
  document?: string;
  /** The number in its marker. */
  index: number;
}

/**
 * A tree in which each place that holds one of some versions has its own marker after it. Whatever kustomize and Flux
 * then do, the marker that comes out says where the version came from.
 */
export class MarkedTree {
  readonly tree: Tree;
  private readonly spots: Spot[] = [];

  constructor(
    private readonly original: Tree,
    paths: Iterable<string>,
    versions: readonly string[],
  ) {
    const wanted = new Set(versions.map(bareVersion));
    const spellings = [...wanted].map((version) => version.replace(/\+.*/, ''));
    const files = [...paths].flatMap((path) => original.files.get(path) ?? []);
    const candidates = files.filter(({ text }) => spellings.some((it) => text.includes(it)));
    this.tree = original.with(candidates.flatMap((file) => this.marked(file, wanted)));
  }

  /** The paths of the files that have a marker. */
  get files(): string[] {
    return [...new Set(this.spots.map(({ file }) => file))];
  }

  /** The plainest `via.git.field` by which a hop for this holder would edit the spot, and no other. */
  fieldOf(spot: Spot, holder: VersionHolder, usual?: string): string | undefined {
    const read = (tree: Tree, field: string): string | undefined => {
      try {
        return findVersion(tree.files.get(spot.file)?.content ?? Buffer.alloc(0), { file: spot.file, holder, field })
          .value;
      } catch (error) {
        if (error instanceof TidegateError) return undefined;
        throw error;
      }
    };
    const fields = [usual, spot.field, spot.field && spot.document && `${spot.document}.${spot.field}`];
    return fields.find(
      (it) => it && FIELD.test(it) && this.spotOf(read(this.tree, it)) === spot && read(this.original, it),
    );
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
    for (const { field, document, value, start, end } of scalarsIn(text)) {
      const at = text.slice(start, end).lastIndexOf(value.trim());
      if (at === -1 || !wanted.has(bareVersion(value))) continue;
      const stop = start + at + value.trim().length;
      const index = this.spots.length;
      this.spots.push({ file: path, field, document, index });
      result += `${text.slice(done, stop)}-tidegate${index}x`;
      done = stop;
    }
    return done === 0 ? [] : [new SourceFile(path, Buffer.from(result + text.slice(done)))];
  }
}
