import { entriesOf, isMapping, valueAt } from '../json.js';
import type { Container, Job } from '../model.js';
import type { JobEntry, Use } from './model.js';

export interface JobPlace {
  /** It then has the node's root folder, processes and network. */
  isOnNode: boolean;
  /** The value of `{{version}}`, if that is known. */
  version?: string;
  /** An image without a tag gets the version as its tag. */
  takesTag?: boolean;
}

/** The settings of a security context that give a container nothing that it lacks without them. */
const GRANTS_NOTHING: Record<string, (value: unknown) => boolean> = {
  runAsNonRoot: () => true,
  runAsUser: () => true,
  runAsGroup: () => true,
  readOnlyRootFilesystem: () => true,
  allowPrivilegeEscalation: () => true,
  privileged: (value) => value === false,
  capabilities: (value) => isMapping(value) && entriesOf(value.add).length === 0,
  seccompProfile: (value) => valueAt(value, ['type']) === 'RuntimeDefault',
  appArmorProfile: (value) => valueAt(value, ['type']) === 'RuntimeDefault',
};

/** What one container of a Job asks for. Its `command`, `args` and `env` are judged with their placeholders. */
export function jobUses(job: Job, container: Container, place: JobPlace): Use[] {
  const { command, args, env = [], envFrom = [], volumes = [], securityContext = {} } = container;
  const isGranted = Object.entries(securityContext ?? {}).some(
    ([key, value]) => !Object.hasOwn(GRANTS_NOTHING, key) || !GRANTS_NOTHING[key]?.(value),
  );
  const value: JobEntry = {
    image: imageIn(container, place),
    namespace: job.namespace,
    serviceAccount: job.serviceAccountName,
    priorityClass: job.priorityClassName,
    privileged: place.isOnNode || volumes.length > 0 || isGranted,
    command,
    args,
    env: env.map(({ name, value = '', valueFrom }) => [name, ...(valueFrom ? [] : [value])].join('=')),
  };
  const referenced = (inEnv: string, inEnvFrom: string): unknown[] => [
    ...env.map((variable) => valueAt(variable, ['valueFrom', inEnv, 'name'])),
    ...envFrom.map((source) => valueAt(source, [inEnvFrom, 'name'])),
  ];
  const named = (key: 'secrets' | 'configMaps', names: unknown[]): Use[] =>
    names
      .filter((name) => name !== undefined)
      .map((name) => ({ key, value: `${job.namespace}/${typeof name === 'string' ? name : ''}` }));
  return [
    { key: 'jobs', value },
    ...named('secrets', [...(job.secrets ?? []).map(({ name }) => name), ...(job.imagePullSecrets ?? [])]),
    ...named('secrets', referenced('secretKeyRef', 'secretRef')),
    ...named('configMaps', referenced('configMapKeyRef', 'configMapRef')),
  ];
}

function imageIn({ image }: Container, { version, takesTag }: JobPlace): string {
  const isPinned = /[:@]/.test(image.slice(image.lastIndexOf('/') + 1));
  const tagged = takesTag && !isPinned ? `${image}:{{version}}` : image;
  return (version === undefined ? tagged : tagged.replaceAll('{{version}}', () => version)).replaceAll('+', '-');
}
