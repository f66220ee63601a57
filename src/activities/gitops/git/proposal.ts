import type { Forge, PullRequest } from '../../../adapters/forges/forge.js';
import type { Branch, Head } from '../../../adapters/git/branch.js';
import { PolicyRefusal } from '../../../adapters/policy.js';
import { digestOf } from '../../../plan/json.js';
import { TidegateError, TransientError } from '../../../protocol/errors.js';
import type { HopPullRequest, ProposeRequest } from '../../../protocol/steps/release.js';
import { type GitHost, onBranch } from '../repository.js';
import { openForge } from './forge-access.js';
import type { VersionFile } from './version-file.js';

export const BRANCH_PREFIX = 'tidegate/';
const OWN_BRANCH = new RegExp(`^${BRANCH_PREFIX}[\\w.+-]+$`);

type OwnCommit = Pick<HopPullRequest, 'commit' | 'parent'>;

/** Sees to it that a hop has its pull request, and that it has only one. */
export class Proposal {
  private readonly name: string;
  /** In the text of the request that this call opens, so that its retry finds it even if it has been closed. */
  private readonly marker: string;

  private constructor(
    private readonly file: VersionFile,
    private readonly branch: Branch,
    private readonly forge: Forge,
    private readonly request: ProposeRequest,
  ) {
    const { ref, step, hop, from, key } = request;
    const scope = digestOf([ref.plan, ref.cluster, file.git.url, branch.name, file.git.file, file.git.field, from]);
    const name = `${BRANCH_PREFIX}${step.release.name}-${hop.version}-${scope.slice(0, 8)}`.replace(/\.{2,}/g, '.');
    this.name = request.known ? ownBranch(request.known) : name;
    this.marker = `<!-- tidegate ${key} -->`;
  }

  /** Undefined if the hop needs none, since Git is not at its start. `describe` gives a new request its text. */
  static ensure(
    file: VersionFile,
    request: ProposeRequest,
    describe: () => Promise<string>,
  ): Promise<HopPullRequest | undefined> {
    return file.onBranch(async (branch) => {
      const forge = await openForge(file.host, file.git, branch);
      return new Proposal(file, branch, forge, request).ensure(describe);
    });
  }

  private async ensure(describe: () => Promise<string>): Promise<HopPullRequest | undefined> {
    const { file, branch, forge, request } = this;
    const known = request.known && { ...request.known, git: file.git };
    // Read before Git, so that a request that is merged meanwhile is not taken for one that was reverted.
    const current = known && (await forge.read(known.number));
    const head = await branch.head();
    const { isPublished, failure } = file.positionIn(head, request);
    if (isPublished || failure !== undefined) return known;
    if (known && current && current.state !== 'merged') return this.updated(known, current, head);

    const earlier = await forge.find(this.name, branch.name);
    const found =
      earlier.find(({ state }) => state === 'open') ?? earlier.find(({ body }) => body.includes(this.marker));
    if (found) return this.recordOf(found, found.state === 'open' ? await this.ownCommitIn(found.head) : {});
    const body = `${await describe()}\n\n${this.marker}`;
    const own = await this.prepareBranch(head, earlier);
    const opened = await forge.open({ branch: this.name, base: branch.name, title: file.subjectOf(request), body });
    return this.recordOf(opened, own);
  }

  /** A conflict is mended by the same edit on the base's tip. What others have pushed is never overwritten. */
  private async updated(known: HopPullRequest, current: PullRequest, head: Head): Promise<HopPullRequest> {
    if (current.state !== 'open') return known;
    // An earlier try may have pushed already.
    const own = current.head === known.commit ? known : { ...known, ...(await this.ownCommitIn(current.head)) };
    if (current.head !== own.commit || own.parent === head.commit) return own;
    const { mergeability } = await this.forge.review(current);
    return mergeability === 'outdated' ? { ...own, ...(await this.push(head, own.commit)) } : own;
  }

  /** A branch that an earlier request has left is kept as it is, if it holds work of others that was not merged. */
  private async prepareBranch(head: Head, earlier: PullRequest[]): Promise<OwnCommit> {
    const tip = await this.branch.tipOf(this.name);
    const isSpent = tip === undefined || earlier.some((it) => it.state === 'merged' && it.head === tip);
    return isSpent || (await this.ownCommitIn(tip)).commit ? this.push(head, tip) : {};
  }

  private async push(head: Head, from: string | undefined): Promise<OwnCommit> {
    const { file, branch, request } = this;
    const commit = await file.commit(branch, head, request, { Plan: request.ref.plan, Step: request.step.name });
    const refusal = await branch.move(this.name, { from, to: commit });
    if (!refusal) return { commit, parent: head.commit };
    throw (await branch.tipOf(this.name)) === from ? refusal : new TransientError(refusal.message);
  }

  /** A head is Tidegate's own if it is exactly the hop's edit on a commit of the base, whoever made it. */
  private async ownCommitIn(commit: string): Promise<OwnCommit> {
    const { file, branch, request } = this;
    if ((await branch.tipOf(this.name)) !== commit) return {};
    if ((await branch.fetch(`refs/heads/${this.name}`)) !== commit) return {};
    const parent = await branch.forkPointOf(commit);
    const found = parent !== undefined && (await branch.read(parent, file.git.file));
    if (!found) return {};
    const edits = await file.editsFor({ commit: parent, ...found }, request.hop.version);
    return (await branch.treeWith(parent, edits)) === (await branch.treeWith(commit, [])) ? { commit, parent } : {};
  }

  private recordOf({ number, url }: PullRequest, own: OwnCommit): HopPullRequest {
    const { from, hop } = this.request;
    return { git: this.file.git, from, version: hop.version, number, url, branch: this.name, ...own };
  }
}

/** Closes a request if it is open, and deletes its branch unless that holds unmerged work of others. */
export function withdraw(host: GitHost, known: HopPullRequest, why: string): Promise<void> {
  return onBranch(host, known.git, async (branch) => {
    const forge = await openForge(host, known.git, branch);
    const request = await forge.read(known.number);
    await requireOwnRequest(host, forge, known, request);
    if (request.state === 'open') await forge.close(known.number, `Closed by Tidegate. ${why}`);
    await deleteBranch(branch, known, request);
  });
}

/** It may be gone already, or protected, and either is harmless. */
export async function deleteBranch(branch: Branch, known: HopPullRequest, { state, head }: PullRequest): Promise<void> {
  const from = state === 'merged' ? head : known.commit;
  if (from !== undefined) await branch.move(ownBranch(known), { from });
}

/** Under a policy, a request is closed or merged only if its server says that it comes from a branch of Tidegate's. */
export async function requireOwnRequest(
  { policy }: GitHost,
  forge: Forge,
  known: HopPullRequest,
  { number, state, base }: PullRequest,
): Promise<void> {
  if (!policy.file || state !== 'open') return;
  if ((await forge.find(ownBranch(known), base)).some((request) => request.number === number)) return;
  throw new PolicyRefusal(
    `pull request #${number} is not from ${known.branch}, and under the policy ${policy.file.name} only Tidegate's own ` +
      'are closed or merged; start a plan, and not its activities',
  );
}

/** It is overwritten and deleted, so an activity's input, which anyone can write, must not make it any other. */
function ownBranch({ branch }: HopPullRequest): string {
  if (OWN_BRANCH.test(branch)) return branch;
  throw new TidegateError(`${branch} is not a branch that Tidegate has made; start a plan, and not its activities`);
}
