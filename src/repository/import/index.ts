import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, posix, relative } from 'node:path';
import { folderFiles } from '../../adapters/files/folder.js';
import { isArgoObject } from '../../plan/import/argocd-steps.js';
import { type Checkout, checkoutRootOf, checkoutsOf } from '../../plan/import/checkout.js';
import { type Imported, importPlans } from '../../plan/import/import.js';
import { type Input, isExcluded, looksImportable, manifestsIn, readInputs } from '../../plan/import/inputs.js';
import type { Rendering } from '../../plan/import/rendering.js';
import { checkOptions, type ImportOptions } from '../../plan/import/step-options.js';
import { InvalidDocument, printable } from '../../plan/validation.js';
import { UsageError } from '../../protocol/errors.js';
import { type Builder, withBuilder } from '../builder.js';
import { findEntries, isBrokenKustomization } from '../entries.js';
import { isKustomizationFile, loadTree, type Tree } from '../tree.js';
import { chooseEntry, listed } from './choice.js';
import { gapNotes, renderingOf } from './render.js';
import { checkoutAt, guessRoot, originOf } from './root.js';
import { Selection } from './selection.js';

const GITOPS = /\.fluxcd\.io\/|argoproj\.io\//;
const CHART_FILE = /(^|\/)(Chart|requirements)\.yaml$/;

export interface RepositoryOptions extends ImportOptions {
  /** Patterns as in a `.gitignore`, for the files whose objects are not to be imported. */
  exclude?: string[];
  /** The cluster or overlay to import, where several include the input. */
  entry?: string;
}

/** The paths that were named in one repository. */
interface Named {
  root: string;
  paths: string[];
}

/** The inputs that are still to be taken as they are written, and what has been built in place of the others. */
interface Reading {
  inputs: Input[];
  renderings: Rendering[];
  checkouts: Map<string, Checkout>;
}

/** Imports files, folders and standard input. What is in a repository is built as its cluster would get it. */
export async function importPaths(
  paths: string[],
  options: RepositoryOptions,
  env: NodeJS.ProcessEnv,
): Promise<Imported> {
  checkOptions(options);
  const inputs = await readInputs(paths, options.exclude);
  const reading: Reading = { inputs, renderings: [], checkouts: checkoutsOf(inputs) };
  const repositories = needsBuild(inputs) ? await repositoriesOf(paths) : [];
  if (options.entry !== undefined && repositories.length === 0)
    throw new UsageError('--entry: the input is not part of a repository. Name a folder, or remove the option.');
  await withBuilder(env, async (builder) => {
    for (const named of repositories) await build(builder, named, options, reading);
  });
  return importPlans(reading.inputs, { ...options, checkouts: reading.checkouts }, reading.renderings);
}

/** system-upgrade-controller's Plans by themselves are taken as they are written. */
function needsBuild(inputs: Input[]): boolean {
  if (inputs.some(({ text }) => GITOPS.test(text))) return true;
  return inputs.some(({ name }) => isKustomizationFile(name)) && !inputs.some(({ text }) => looksImportable(text));
}

async function repositoriesOf(paths: string[]): Promise<Named[]> {
  const found: Named[] = [];
  // A pipe has no real path.
  for (const path of paths.filter((it) => it !== '-' && (statSync(it).isFile() || statSync(it).isDirectory()))) {
    const real = realpathSync(path);
    const isFolder = statSync(real).isDirectory();
    const root = checkoutRootOf(isFolder ? real : dirname(real)) ?? (isFolder ? await guessRoot(real) : undefined);
    const same = found.find((it) => it.root === root);
    if (same) same.paths.push(path);
    else if (root !== undefined) found.push({ root, paths: [path] });
  }
  return found;
}

async function build(builder: Builder, named: Named, options: RepositoryOptions, reading: Reading): Promise<void> {
  const { root } = named;
  const pathOf = (name: string): string => pathIn(root, name);
  const nameOf = (path: string): string => displayName(named, path);
  const mine = reading.inputs.filter(({ name }) => reading.checkouts.has(name) && !pathOf(name).startsWith('../'));
  function leaveAsWritten(doubt: string): void {
    for (const input of mine) input.doubt = doubt;
  }
  const tree = await loadTree(folderFiles(root)).catch((error: unknown) => {
    if (!(error instanceof UsageError)) throw error;
    return leaveAsWritten(`the repository is too large to build. ${error.message.replace(/\. [^.]*\.$/, '')}`);
  });
  if (!tree) return;

  const selection = selectionOf(named, options.exclude);
  const repository = { tree, url: options.git ?? originOf(root) };
  const entries = await findEntries(builder, repository, (inputs) => mayMatter(tree, inputs));
  const scope = { builder, repository, selection, entries };
  const wanted = entryName(options.entry, pathOf);
  const choice = await chooseEntry(scope, wanted);
  const built = mine.filter(({ name }) => tree.files.has(pathOf(name)));
  const gaps = entries.flatMap(({ cluster }) => gapNotes(cluster, selection));
  const failures = gaps.filter(({ topic }) => topic === 'failed');
  const hasFolder = mine.some(({ isFound }) => isFound);
  if (builder.lack && failures.length > 0) {
    if (hasFolder) throw builder.lack;
    return leaveAsWritten('it was not built, since kustomize is not installed');
  }
  if ('rivals' in choice) {
    if (choice.rivals.length > 0) return leaveAsWritten(whyUnbuilt(choice.rivals, hasFolder));
    if (failures.length > 0 && hasFolder) {
      for (const input of built) manifestsIn(input, []);
      throw new InvalidDocument(failures);
    }
    const excluded = entries.flatMap(({ cluster }) => cluster.objects.filter((it) => selection.isExcluded(it)));
    const isExcludedFile = (it: Input): boolean =>
      built.includes(it) && excluded.some(({ file }) => file === pathOf(it.name));
    reading.inputs = reading.inputs.filter((it) => !isExcludedFile(it));
    reading.renderings.push({ manifests: [], origins: new Map(), notes: gaps });
    return leaveAsWritten('no cluster or overlay could be built with it');
  }

  const { prefix, ...checkout } = checkoutAt(root, tree);
  const gitPathOf = (path: string): string => posix.join(prefix, path);
  const isThroughGit = options.git !== undefined;
  const rendering = await renderingOf(scope, choice.own, choice.others, {
    isThroughGit,
    branch: options.branch ?? checkout.branch,
    nameOf,
    gitPathOf,
  });
  const others = mine.filter(
    (it) => !built.includes(it) && it.isFound && !looksImportable(it.text) && !GITOPS.test(it.text),
  );
  // For their errors only.
  for (const input of built.filter(({ isFound, text }) => !isFound || GITOPS.test(text) || looksImportable(text)))
    manifestsIn(input, rendering.notes);
  const charts = rendering.manifests.some(isArgoObject) ? chartFiles(tree, selection, nameOf) : [];
  reading.inputs = [...reading.inputs.filter((it) => !built.includes(it) && !others.includes(it)), ...charts];
  reading.renderings.push(rendering);
  for (const path of tree.files.keys()) reading.checkouts.set(nameOf(path), { ...checkout, file: gitPathOf(path) });
}

function mayMatter(tree: Tree, inputs: ReadonlySet<string>): boolean {
  const files = [...inputs].flatMap((path) => tree.files.get(path) ?? []);
  return files.some((file) => GITOPS.test(file.text) || isBrokenKustomization(file));
}

/** A pattern may be written from the repository's root, from the working directory, or from a named folder. */
function selectionOf(named: Named, patterns: string[] = []): Selection {
  const paths = named.paths.map((it) => pathIn(named.root, it));
  return new Selection(paths, (path) => {
    if (patterns.length === 0) return false;
    const below = paths.map((it) => posix.relative(`/${it}`, `/${path}`)).filter((it) => !it.startsWith('../'));
    return isExcluded([path, displayName(named, path), ...below], patterns);
  });
}

function pathIn(root: string, name: string): string {
  return relative(root, realpathSync(name)) || '.';
}

/** Files that were named one by one are taken as they are. A folder that several clusters share is refused. */
function whyUnbuilt(rivals: string[], hasFolder: boolean): string {
  if (!hasFolder) return `it is part of ${listed(rivals)}, and was not built for either (see --entry)`;
  const cause = `The input is part of ${new Set(rivals).size} clusters or overlays, and a plan is for one: ${listed(rivals)}.`;
  throw new UsageError(printable(`${cause} Choose one with --entry, as in: --entry ${rivals.toSorted()[0]}`));
}

/** As the refusal writes it, or a path from the working directory. */
function entryName(given: string | undefined, pathOf: (name: string) => string): string | undefined {
  if (given === undefined) return undefined;
  const local = existsSync(given) ? pathOf(given) : '..';
  return local.startsWith('..') ? posix.normalize(given).replace(/(?<=.)\/$/, '') : local;
}

/** A path as the user would write it. */
function displayName({ root, paths: [first = '.'] }: Named, path: string): string {
  return isAbsolute(first) ? join(root, path) : relative('.', join(root, path));
}

function chartFiles(tree: Tree, selection: Selection, nameOf: (path: string) => string): Input[] {
  const files = [...tree.files.values()].filter(({ path }) => CHART_FILE.test(path) && !selection.excludes(path));
  return files.map(({ path, text }) => ({ name: nameOf(path), text, isFound: true }));
}
