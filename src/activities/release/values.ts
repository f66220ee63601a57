import { readFile, stat } from 'node:fs/promises';
import { objectsIn } from '../../adapters/helm/manifest.js';
import type { Revision, RevisionRecord } from '../../adapters/helm/revision.js';
import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import { readHelmValues } from '../../plan/helm-yaml.js';
import { formatSize, LIMITS } from '../../plan/limits.js';
import type { Release, Values, ValuesSource, VersionValues } from '../../plan/model.js';
import { valuesUses } from '../../plan/policy/uses.js';
import { appliesTo } from '../../plan/version-range.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { setAtPath } from '../../rules/values/path.js';
import { everythingIn, scalarsIn, secretDataIn, suspectsIn } from '../../rules/values/secrecy.js';
import { type DeclaredValues, mergeValues } from '../../rules/values/merge.js';
import type { LiveRelease } from './live-release.js';

export interface ResolvedValues extends DeclaredValues {
  /** What came from Secrets. */
  secrets: string[];
}

/** Reads a step's files, Secrets and ConfigMaps. The result must not leave the activity. */
export async function resolveValues(release: LiveRelease): Promise<ResolvedValues> {
  release.deps.policy.require(...valuesUses(release.spec));
  const secrets: string[] = [];
  async function read({ valuesFiles = [], valuesFrom = [], values }: Omit<VersionValues, 'versions'>): Promise<Values> {
    let laid = (await Promise.all(valuesFiles.map(readValuesFile))).reduce(mergeValues, {});
    for (const source of valuesFrom) {
      const text = await readSource(release, source);
      if (text === undefined) continue;
      laid = source.targetPath === undefined ? mergeValues(laid, lay({}, source, text)) : lay(laid, source, text);
      if (source.kind === 'Secret') secrets.push(...secretsAmong(source, text));
    }
    return mergeValues(laid, values);
  }
  const common = await read(release.spec);
  const scoped = release.spec.versionValues.map(async (scope) => ({
    values: await read(scope),
    appliesTo: (version: string) => appliesTo(scope.versions, version),
  }));
  return { reset: release.spec.resetValues, common, scoped: await Promise.all(scoped), secrets };
}

/** The Secrets and ConfigMaps that a step takes values from, for any version. */
export function sourcesOf({ valuesFrom, versionValues }: Release): ValuesSource[] {
  return [...valuesFrom, ...versionValues.flatMap((scope) => scope.valuesFrom ?? [])];
}

export async function readValuesFile(path: string): Promise<Values> {
  const refuse = ({ code }: NodeJS.ErrnoException): never => {
    throw new TidegateError(
      `the worker cannot read the values file ${path} (${code}); put it there, or use \`valuesFrom\``,
    );
  };
  const file = await stat(path).catch(refuse);
  if (!file.isFile() || file.size > LIMITS.fileBytes) {
    throw new TidegateError(
      `${path} is not a file of at most ${formatSize(LIMITS.fileBytes)}; correct \`valuesFiles\``,
    );
  }
  return readHelmValues(await readFile(path, 'utf8').catch(refuse), path);
}

/**
 * What to hide in anything that helm or a chart's pod prints. Revisions count too: an earlier run may have put a
 * Secret's values there, and a chart may have made passwords of its own.
 */
export async function secretsOf(
  release: LiveRelease,
  revisions: (Revision | undefined)[],
  resolved?: ResolvedValues,
): Promise<string[]> {
  const { name, namespace, chart, values, versionValues, credentials } = release.spec;
  const records = await Promise.all([...new Set(revisions)].flatMap((it) => (it ? [release.storage.record(it)] : [])));
  // A source that has since become unreadable must not hide the failure that is being reported.
  const sources = resolved ?? (await resolveValues(release).catch(() => undefined));
  const login = credentials && (await release.cluster.readSecret(credentials));
  const inThePlan = new Set([
    name,
    namespace,
    chart,
    ...scalarsIn([values, versionValues.map((scope) => scope.values)]),
  ]);
  const suspects = [
    ...suspectsIn([sources?.common, sources?.scoped.map((scope) => scope.values)]),
    ...records.flatMap(suspectsOf),
  ];
  const fromSecrets = (resolved && !release.deployer && resolved.secrets) || (await valuesFromSecrets(release));
  return [...fromSecrets, ...scalarsIn(login), ...suspects.filter((text) => !inThePlan.has(text))];
}

/** Each source by itself, so that one that is missing or malformed does not expose the others. Flux's count too. */
export async function valuesFromSecrets(release: LiveRelease): Promise<string[]> {
  const sources = [...sourcesOf(release.spec), ...(release.deployer?.valuesFrom ?? [])].filter(
    ({ kind }) => kind === 'Secret',
  );
  const found = sources.map(async (source) => {
    const text = (await release.cluster.readSecret(source).catch(tolerate(403)))?.[source.valuesKey];
    try {
      return text === undefined ? [] : secretsAmong(source, text);
    } catch {
      return [text ?? ''];
    }
  });
  return (await Promise.all(found)).flat();
}

function secretsAmong(source: ValuesSource, text: string): string[] {
  return [...everythingIn(lay({}, source, text)), ...(source.targetPath ? [text] : [])];
}

function suspectsOf({ values, manifest, hooks }: RevisionRecord): string[] {
  const manifests = [manifest, ...hooks.map((hook) => hook.manifest)];
  const secrets = manifests.flatMap((text) => objectsIn(text, (kind) => kind === 'Secret'));
  return [...suspectsIn(values), ...secretDataIn(secrets)];
}

/** Like Flux, `optional` covers a missing key as well as a missing object. */
async function readSource({ cluster, title }: LiveRelease, source: ValuesSource): Promise<string | undefined> {
  const { kind, namespace, name, valuesKey, optional } = source;
  const data = await (kind === 'Secret' ? cluster.readSecret(source) : cluster.readConfigMap(source));
  if (data && Object.hasOwn(data, valuesKey)) return data[valuesKey];
  if (optional) return undefined;
  const cause = data ? `has no key ${valuesKey}; set \`valuesKey\`` : 'does not exist; create it';
  throw new TidegateError(`${title}: ${kind} ${namespace}/${name} in \`valuesFrom\` ${cause}, or mark it \`optional\``);
}

function lay(values: Values, { kind, namespace, name, valuesKey, targetPath }: ValuesSource, text: string): Values {
  const place = `${kind} ${namespace}/${name}, key ${valuesKey}`;
  if (targetPath === undefined) return readHelmValues(text, place);
  try {
    return setAtPath(values, targetPath, text);
  } catch (error) {
    throw new TidegateError(`${place} cannot be set at ${targetPath} as \`helm --set\` reads it: ${messageOf(error)}`);
  }
}
