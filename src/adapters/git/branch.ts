import { formatSize, LIMITS } from '../../plan/limits.js';
import type { GitTarget } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';
import { secretsIn } from '../process/environment.js';
import { Redactor } from '../redaction.js';
import { scratchFolder } from '../servers/scratch-folder.js';
import { gitEnvironment, type Login } from './access.js';
import { Git, remoteFailure } from './git.js';

const CHECK_ACCESS = "check via.git's url and branch, and the credentials";
const COMMITS_SEARCHED = 200;
const FALLBACK_AUTHOR = { 'user.name': 'Tidegate', 'user.email': 'tidegate@localhost' };

/** The file at the head of the branch. */
export interface Head {
  commit: string;
  content: Buffer;
}

export interface FileEdit {
  /** From the repository's root. */
  file: string;
  content: Buffer;
}

export async function withBranch<T>(
  target: GitTarget,
  { env, login, staysAtUrl }: { env: NodeJS.ProcessEnv; login?: Login; staysAtUrl?: boolean },
  work: (branch: Branch) => Promise<T>,
): Promise<T> {
  const folder = await scratchFolder('git');
  try {
    const { username, known_hosts, ...secrets } = login?.data ?? {};
    const redactor = new Redactor([...Object.values(secrets), ...secretsIn(env)]);
    const git = new Git(
      await gitEnvironment(env, { url: target.url, folder: folder.path, login, staysAtUrl }),
      redactor,
    );
    await git.run(['init', '--quiet', '--bare', '--template=']);
    return await work(new Branch(git, { ...target, branch: target.branch ?? (await defaultBranch(git, target.url)) }));
  } finally {
    await folder.remove();
  }
}

async function defaultBranch(git: Git, url: string): Promise<string> {
  const { stdout, error } = await git.attempt(['ls-remote', '--symref', '--', url, 'HEAD']);
  if (error !== undefined) throw remoteFailure(`read ${url}`, error, CHECK_ACCESS);
  const branch = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(stdout.toString())?.[1];
  if (branch === undefined) throw new TidegateError(`${url} has no default branch; set via.git.branch`);
  return branch;
}

/**
 * One file on a remote branch. Nothing is checked out: commits are made from Git's objects alone, so no link, filter
 * or line-ending rule of the repository has a say in what is read or written.
 */
export class Branch {
  readonly name: string;
  /** The branch's name in messages. */
  readonly title: string;
  private readonly ref: string;

  constructor(
    readonly git: Git,
    private readonly target: GitTarget & { branch: string },
  ) {
    this.name = target.branch;
    this.title = `branch ${target.branch} of ${target.url}`;
    this.ref = `refs/heads/${target.branch}`;
  }

  /** The commit at the branch's tip, without fetching it. */
  async tip(): Promise<string> {
    const tip = await this.tipOf(this.target.branch);
    if (tip !== undefined) return tip;
    throw new TidegateError(`cannot fetch ${this.title}: there is no such branch; ${CHECK_ACCESS}`);
  }

  /** The same for any branch of the repository; undefined if there is none of that name. */
  async tipOf(branch: string): Promise<string | undefined> {
    const ref = `refs/heads/${branch}`;
    const { stdout, error } = await this.git.attempt(['ls-remote', '--', this.target.url, ref]);
    if (error !== undefined) throw remoteFailure(`read ${this.target.url}`, error, CHECK_ACCESS);
    const line = stdout
      .toString()
      .split('\n')
      .find((it) => it.endsWith(`\t${ref}`));
    return line?.split('\t')[0];
  }

  async head(): Promise<Head> {
    const { file } = this.target;
    const commit = await this.fetch();
    const found = await this.read(commit, file);
    if (!found) throw new TidegateError(`there is no ${file} on ${this.title}; correct via.git.file`);
    return { commit, ...found };
  }

  /** Fetches this branch, or another ref or commit of the repository. Returns its commit. */
  async fetch(revision = this.ref, depth = 1): Promise<string> {
    const flags = ['--quiet', '--no-tags', '--no-auto-gc', '--no-recurse-submodules', `--depth=${depth}`];
    const { error } = await this.git.attempt(['fetch', ...flags, '--', this.target.url, `+${revision}:refs/fetched`]);
    const what = revision === this.ref ? this.title : `${revision} of ${this.target.url}`;
    if (error !== undefined) throw remoteFailure(`fetch ${what}`, error, CHECK_ACCESS);
    return this.git.run(['rev-parse', 'refs/fetched^{commit}']);
  }

  /** A file of a commit that has been fetched; undefined if it has none there. */
  async read(commit: string, file: string): Promise<Omit<Head, 'commit'> | undefined> {
    const entry = await this.git.run(['ls-tree', '--long', commit, '--', file]);
    const [mode = '', , blob = '', size] = entry.split(/\s+/);
    if (entry === '') return undefined;
    if (!mode.startsWith('100')) {
      throw new TidegateError(`${file} on ${this.title} is a folder or a link; name the file itself in via.git.file`);
    }
    if (Number(size) > LIMITS.fileBytes) {
      throw new TidegateError(`${file} on ${this.title} is larger than ${formatSize(LIMITS.fileBytes)}; split it up`);
    }
    const { stdout, error } = await this.git.attempt(['cat-file', 'blob', blob]);
    if (error !== undefined) throw remoteFailure(`read ${file}`, error, CHECK_ACCESS);
    return { content: stdout };
  }

  /** The paths of the files under a folder of a commit that has been fetched. */
  async list(commit: string, folder: string): Promise<string[]> {
    const paths = await this.git.run(['ls-tree', '-r', '-z', '--name-only', commit, '--', folder || '.']);
    return paths.split('\0').filter(Boolean);
  }

  /** Whether the message of a recent commit holds this text. */
  async mentions(text: string): Promise<boolean> {
    const commit = await this.fetch(this.ref, COMMITS_SEARCHED);
    return (
      (await this.git.run([
        'rev-list',
        '--max-count=1',
        '--fixed-strings',
        `--grep=${text}`,
        '--end-of-options',
        commit,
      ])) !== ''
    );
  }

  /** A commit's parent, if it has only one, and that is a recent commit of this branch. */
  async forkPointOf(commit: string): Promise<string | undefined> {
    const recent = await this.git.run(['rev-list', await this.fetch(this.ref, COMMITS_SEARCHED)]);
    const [headers = ''] = (await this.git.run(['cat-file', 'commit', commit])).split('\n\n');
    const [parent, other] = headers.match(/(?<=^parent )\w+$/gm) ?? [];
    return parent && !other && recent.includes(parent) ? parent : undefined;
  }

  /** The id of a commit's tree with these edits. */
  async treeWith(commit: string, edits: readonly FileEdit[]): Promise<string> {
    const { git } = this;
    await git.run(['read-tree', commit]);
    for (const { file, content } of edits) {
      const mode = (await git.run(['ls-tree', commit, '--', file])).split(' ')[0] || '100644';
      const blob = await git.run(['hash-object', '-w', '--no-filters', '--stdin'], content);
      await git.run(['update-index', '--add', '--cacheinfo', mode, blob, file]);
    }
    return git.run(['write-tree']);
  }

  /** Makes a commit here, as the worker's git user, and signed if that user signs. */
  async commit(head: Head, content: Buffer, message: string, others: readonly FileEdit[] = []): Promise<string> {
    const { git } = this;
    const tree = await this.treeWith(head.commit, [{ file: this.target.file, content }, ...others]);
    const settings = (await git.attempt(['config', '--get-regexp', '^(user\\.|commit\\.gpgsign)'])).stdout.toString();
    const author = Object.entries(FALLBACK_AUTHOR).filter(([key]) => !settings.includes(`${key} `));
    const signs = /^(true|yes|on|1)?$/i.test([...settings.matchAll(/^commit\.gpgsign ?(.*)/gm)].at(-1)?.[1] ?? 'no');
    for (const setting of author) await git.run(['config', ...setting]);
    return git.run(['commit-tree', ...(signs ? ['--gpg-sign'] : []), '-p', head.commit, tree], message);
  }

  /** Moves the branch from that head, and from no other. Returns why it may not have, or undefined. */
  push(head: Head, commit: string): Promise<TidegateError | undefined> {
    return this.move(this.name, { from: head.commit, to: commit });
  }

  /** The same for any branch of the repository. Without `from` it is created, and without `to` deleted. */
  async move(
    branch: string,
    { from = '', to = '' }: { from?: string; to?: string },
    ...flags: string[]
  ): Promise<TidegateError | undefined> {
    const [ref, { url }] = [`refs/heads/${branch}`, this.target];
    const args = [
      'push',
      '--quiet',
      '--no-verify',
      `--force-with-lease=${ref}:${from}`,
      ...flags,
      '--',
      url,
      `${to}:${ref}`,
    ];
    const { error } = await this.git.attempt(args);
    if (error === undefined) return undefined;
    const otherwise = branch === this.name ? ', or if the branch is protected, add via.git.pullRequest' : '';
    return remoteFailure(
      `push to branch ${branch} of ${url}`,
      error,
      `let the worker's credentials push there${otherwise}`,
    );
  }

  /** Finds credentials that may only read. A branch's own protection shows only at a real push. */
  async requireWritable(head: Head, branch = this.name): Promise<void> {
    const failure = await this.move(
      branch,
      { from: branch === this.name ? head.commit : '', to: head.commit },
      '--dry-run',
    );
    if (failure && !failure.message.includes('(stale info)')) throw failure;
  }

  /** The password that the worker's credential helpers have for a web address. */
  async storedPassword(url: string): Promise<string | undefined> {
    const { stdout } = await this.git.attempt(['credential', 'fill'], `url=${url}\n\n`);
    return /^password=(.+)$/m.exec(stdout.toString())?.[1];
  }
}
