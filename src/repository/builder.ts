import { Kustomize } from '../adapters/kustomize/kustomize.js';
import { type Manifest, textAt } from '../plan/import/manifests.js';
import { isMapping, type Mapping } from '../plan/json.js';
import { TidegateError } from '../protocol/errors.js';
import { objectsInText, objectsOf } from './objects.js';
import { type Gap, type Resource, type Staged, Stager } from './staging.js';
import type { Tree } from './tree.js';

const ORIGIN = 'config.kubernetes.io/origin';
/** Kustomize prints each object's own keys at the start of a line, so other kinds need not be parsed. */
const PRINTED_KIND = /^(apiVersion: \S*(fluxcd\.io|upgrade\.cattle\.io|argoproj\.io)\/|kind: (ConfigMap|Secret)$)/m;

/** An object as kustomize prints it. Its `locate` points into the file that it came from. */
export interface BuiltObject extends Manifest {
  /** The path of that file. For a generated object, it is the folder that was built. */
  file: string;
  /** The kustomization files that include it. */
  through: string[];
  /** It comes from no file of its own. */
  isGenerated?: boolean;
}

export interface Build {
  objects: BuiltObject[];
  inputs: ReadonlySet<string>;
  gaps: Gap[];
}

/** Builds folders of trees. What has the same inputs is built once, so a second tree costs only its differences. */
export class Builder {
  /** Why there is no kustomize, once a build has needed it. */
  lack?: TidegateError;
  private readonly kustomize: Kustomize;
  private readonly stagers = new WeakMap<Tree, Stager>();
  private readonly results = new Map<string, Promise<Manifest[] | string>>();
  private readonly builds = new WeakMap<Staged, Promise<Build>>();

  constructor(env: NodeJS.ProcessEnv) {
    this.kustomize = new Kustomize(env);
  }

  stage(tree: Tree, folder: string, additions?: Mapping): Staged {
    const stager = this.stagers.get(tree) ?? new Stager(tree);
    this.stagers.set(tree, stager);
    return stager.stage(folder, additions);
  }

  build(tree: Tree, folder: string, additions: Mapping = {}): Promise<Build> {
    const staged = this.stage(tree, folder, additions);
    const build = this.builds.get(staged) ?? this.run(staged, folder, textAt(additions, 'namespace'));
    this.builds.set(staged, build);
    return build;
  }

  close(): Promise<void> {
    return this.kustomize.close();
  }

  private async run(staged: Staged, folder: string, namespace: string | undefined): Promise<Build> {
    const { inputs, gaps, resources } = staged;
    if (staged.isPlain) {
      const objects = [...resources.values()].flatMap((resource) => asWritten(resource));
      return { objects: namespace ? objects.map((it) => inNamespace(it, namespace)) : objects, inputs, gaps };
    }
    const pending = this.results.get(staged.id) ?? this.print(staged);
    this.results.set(staged.id, pending);
    const result = await pending;
    if (typeof result !== 'string') return { objects: result.map((it) => traced(it, staged, folder)), inputs, gaps };
    const failure: Gap = {
      message: `kustomize cannot build ${folder}: ${result}`,
      subject: folder,
      cause: 'failed',
      altersObjects: true,
    };
    return { objects: [], inputs, gaps: [...gaps, failure] };
  }

  /** The objects, or why there are none. */
  private async print(staged: Staged): Promise<Manifest[] | string> {
    try {
      const result = await this.kustomize.build(staged);
      if ('error' in result) return result.error;
      const documents = result.output.split(/^---\n/m).filter((text) => PRINTED_KIND.test(text));
      return documents.flatMap((text) => objectsInText('kustomize', text.endsWith('\n') ? text : `${text}\n`));
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      this.lack = error;
      return 'it is not installed';
    }
  }
}

export async function withBuilder<T>(env: NodeJS.ProcessEnv, work: (builder: Builder) => Promise<T>): Promise<T> {
  const builder = new Builder(env);
  try {
    return await work(builder);
  } finally {
    await builder.close();
  }
}

export function asWritten({ file, through }: Resource): BuiltObject[] {
  return objectsOf(file).map((object) => ({ ...object, file: file.path, through }));
}

function inNamespace(object: BuiltObject, namespace: string): BuiltObject {
  const metadata = { ...(isMapping(object.body.metadata) ? object.body.metadata : {}), namespace };
  return { ...object, namespace, body: { ...object.body, metadata } };
}

/** Takes kustomize's note of the origin off the object, and finds the file by it. A patch may have removed the note. */
function traced(object: Manifest, { resources }: Staged, folder: string): BuiltObject {
  const { annotations, ...metadata } = isMapping(object.body.metadata) ? object.body.metadata : {};
  const { [ORIGIN]: origin, ...others } = isMapping(annotations) ? annotations : {};
  const body = {
    ...object.body,
    metadata: Object.keys(others).length > 0 ? { ...metadata, annotations: others } : metadata,
  };
  const isSame = ({ kind, name }: Manifest): boolean => kind === object.kind && name === object.name;
  const resource =
    typeof origin === 'string'
      ? resources.get(/resource-\w+/.exec(origin)?.[0] ?? '')
      : [...resources.values()].find(({ file }) => objectsOf(file).some(isSame));
  const file = resource?.file.path ?? folder;
  const locate: Manifest['locate'] = (issue) => {
    const written = resource ? objectsOf(resource.file).filter(({ kind }) => kind === object.kind) : [];
    const source = written.find(isSame) ?? written.find(({ name }) => object.name.includes(name));
    return source?.locate(issue) ?? { ...issue, file };
  };
  return { ...object, body, locate, file, through: resource?.through ?? [], isGenerated: !resource };
}
