import type { Branch, FileEdit, Head } from '../../../adapters/git/branch.js';
import type { GitTarget, ObjectRef } from '../../../plan/model.js';
import { isExact } from '../../../plan/version-range.js';
import { TidegateError } from '../../../protocol/errors.js';
import { shorten } from '../../../protocol/text.js';
import { judgeDeclared } from '../../../rules/flux/helm-release.js';
import type { Reach } from '../../../rules/git/reach.js';
import { findVersion, type VersionHolder, type VersionSpot } from '../../../rules/git/version-edit.js';
import type { Deployer } from '../deployer.js';
import { describeChange, type Move } from '../publisher.js';
import { type GitHost, onBranch } from '../repository.js';
import { reachOf } from './reach.js';

/** A version that no release has, so that writing it shows all that the field feeds. */
const PROBE_VERSION = '9999.0.0';

/** What a publisher needs to know of the release, and of the controller that reads its version. */
export interface VersionReader extends Pick<Deployer, 'name' | 'appliedFrom' | 'companionEdits'> {
  release: ObjectRef;
  holder: VersionHolder;
}

/** Where the version in Git is, seen from a hop. With `failure`, it is at neither end. */
export interface Position {
  /** The field and its file, for messages. */
  place: string;
  isPublished: boolean;
  failure?: string;
}

/** The file of a branch that holds a release's version. */
export class VersionFile {
  private last?: { commit: string; spot: VersionSpot };

  constructor(
    readonly host: GitHost,
    readonly git: GitTarget,
    readonly reader: VersionReader,
  ) {}

  onBranch<T>(work: (branch: Branch) => Promise<T>): Promise<T> {
    return onBranch(this.host, this.git, work);
  }

  /** Throws unless the version in Git is exact, or a range that ends before the hop, and the hop's edits can be made. */
  async requireEditable(head: Head, { from, to }: { from?: string; to?: string }): Promise<void> {
    const spot = this.spotIn(head);
    if (from && !isExact(spot.value)) this.positionOf(spot, { from, hop: { version: to ?? from } });
    if (to !== undefined) await this.editsFor(head, to);
  }

  positionIn(head: Head, move: Move): Position {
    return this.positionOf(this.spotIn(head), move);
  }

  /** The same at the branch's tip, which is fetched only if it has moved. */
  async positionAtTip(branch: Branch, move: Move): Promise<Position & { commit: string }> {
    if (!this.last || this.last.commit !== (await branch.tip())) {
      const head = await branch.head();
      this.last = { commit: head.commit, spot: this.spotIn(head) };
    }
    return { ...this.positionOf(this.last.spot, move), commit: this.last.commit };
  }

  /** The edit of this file, and then those that must go with it. */
  async editsFor(head: Head, version: string): Promise<[FileEdit, ...FileEdit[]]> {
    const edit = { file: this.git.file, content: this.spotIn(head).replacedBy(version) };
    return [edit, ...((await this.reader.companionEdits?.(head.commit, edit, version)) ?? [])];
  }

  /** Makes the hop's commit, and does not push it. */
  async commit(branch: Branch, head: Head, move: Move, trailers: Record<string, string>): Promise<string> {
    const [{ content }, ...others] = await this.editsFor(head, move.hop.version);
    const lines = Object.entries(trailers).map(([key, value]) => `Tidegate-${key}: ${value}\n`);
    return branch.commit(head, content, `${this.subjectOf(move)}\n\n${lines.join('')}`, others);
  }

  subjectOf({ from, hop }: Move): string {
    const { namespace, name } = this.reader.release;
    return `Upgrade ${namespace}/${name} from ${from} to ${hop.version}`;
  }

  /** What else a change of the version would change, as far as the repository shows, and what `place` it is in. */
  reach(): Promise<Reach & { place: string }> {
    const { git, reader } = this;
    return this.onBranch(async (branch) => {
      const head = await branch.head();
      const spot = this.spotIn(head);
      const reach = await reachOf(branch, head.commit, {
        edit: { file: git.file, content: spot.replacedBy(PROBE_VERSION) },
        version: PROBE_VERSION,
        holder: reader.holder,
        release: reader.release,
        appliedFrom: await reader.appliedFrom(),
        url: git.url,
        env: this.host.env,
      });
      return { ...reach, place: this.placeOf(spot) };
    });
  }

  private positionOf(spot: VersionSpot, move: Move): Position {
    const verdict = judgeDeclared(spot.value, { from: move.from ?? '', to: move.hop.version });
    const place = this.placeOf(spot);
    const pin = `commit the deployed version, ${move.from}, there`;
    // The value is not quoted, since `field` may point at a secret.
    if (verdict === 'unreadable')
      throw new TidegateError(`${place} is not a version; ${pin}, or correct via.git.field`);
    if (verdict === 'open') {
      const range = `${place} is the range ${shorten(spot.value, 80)}`;
      throw new TidegateError(`${range}, which ${this.reader.name} follows by itself, past any gate; ${pin}`);
    }
    const failure = verdict === 'changed' ? describeChange(`${place} is ${spot.value}`, move) : undefined;
    return { place, isPublished: verdict === 'there', failure };
  }

  private placeOf({ field }: VersionSpot): string {
    return `${field} in ${this.git.file}`;
  }

  private spotIn({ content }: Head): VersionSpot {
    return findVersion(content, { file: this.git.file, field: this.git.field, holder: this.reader.holder });
  }
}

/** For the audit trail. */
export function describePublished({ place }: Position, { hop }: Move): string {
  return `${place} is ${hop.version} already, so that hop is only awaited`;
}
