import type { Command } from 'commander';
import type { FluxObject } from '../../adapters/flux/objects.js';
import type { Scope } from '../../adapters/flux/selection.js';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { formatInstant } from '../../protocol/times.js';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { visible } from '../../protocol/text.js';
import { EXIT, printAside, printResult } from '../output.js';
import { authorOf, authorOption } from '../session.js';
import { tableLines } from '../view/table.js';

const MAX_MESSAGE_LENGTH = 2000;

interface Options extends Scope {
  context?: string;
  message?: string;
  by?: string;
}

export function addFluxCommand(program: Command): void {
  const flux = program.command('flux').description("suspend and resume Flux's own objects, with a message");
  function add(name: string, description: string): Command {
    return flux.command(name).description(description).option('--context <name>', 'the kubeconfig context');
  }
  function addControl(name: string, description: string): Command {
    return add(name, description)
      .argument('[kind/name]', 'a HelmRelease, Kustomization or source, as in helmrelease/podinfo')
      .option('-n, --namespace <namespace>', 'default: flux-system, or the only one that has this name')
      .option('--all', 'every object of the kind in the namespace; without a kind, of every kind')
      .option('-A, --all-namespaces', 'with --all: in every namespace')
      .addOption(authorOption());
  }
  addControl('suspend', 'stop Flux from reconciling an object')
    .option('-m, --message <text>', 'why; it is kept on the object, with your name and the time')
    .action(suspendObjects);
  addControl('resume', 'let Flux reconcile it again, and remove the message').action(resumeObjects);
  add('status', 'list what is suspended, and why')
    .option('-n, --namespace <namespace>', 'default: all')
    .action(showStatus);
}

async function suspendObjects(target: string | undefined, options: Options): Promise<void> {
  const message = options.message?.trim() ? options.message : undefined;
  if (message && message.length > MAX_MESSAGE_LENGTH) {
    throw new UsageError(`The message is longer than ${MAX_MESSAGE_LENGTH} characters. Shorten it.`);
  }
  const { suspend } = await import('../../adapters/flux/suspension.js');
  await changeEach(target, options, async (cluster, object) => {
    await suspend(cluster, object, { message, by: authorOf(options) });
    if (!object.isSuspended) return 'suspended';
    const earlier = object.note?.isStale ? undefined : object.note?.message;
    if (earlier === undefined || earlier === message) return 'was already suspended';
    return `was already suspended; ${message ? 'your message replaces' : 'its message stays'}: ${earlier}`;
  });
}

async function resumeObjects(target: string | undefined, options: Options): Promise<void> {
  const { resume } = await import('../../adapters/flux/suspension.js');
  await changeEach(target, options, async (cluster, object) => {
    if (!object.isSuspended && !object.note) return 'was not suspended';
    await resume(cluster, object);
    return object.isSuspended ? 'resumed' : 'was not suspended; its stale message is removed';
  });
}

/** One object that cannot be changed does not keep the others from it. */
async function changeEach(
  target: string | undefined,
  options: Options,
  change: (cluster: Cluster, object: FluxObject) => Promise<string>,
): Promise<void> {
  const { readSelection, select } = await import('../../adapters/flux/selection.js');
  const selection = readSelection(target, options);
  const objects: { kind: string; namespace: string; name: string; result: string }[] = [];
  await withCluster(options, async (cluster) => {
    for (const object of await select(cluster, selection)) {
      const result = await change(cluster, object).catch((error: unknown) => {
        process.exitCode = EXIT.failed;
        printAside(messageOf(error));
        return 'could not be changed';
      });
      objects.push({ kind: object.kind, namespace: object.namespace, name: object.name, result });
    }
  });
  printResult({ objects }, () => objects.map((it) => visible(`${it.kind} ${it.namespace}/${it.name} ${it.result}`)));
}

async function showStatus(options: Options): Promise<void> {
  const { hasFlux, listAll } = await import('../../adapters/flux/selection.js');
  await withCluster(options, async (cluster) => {
    const all = await listAll(cluster, undefined, options.namespace);
    const listed = all.filter(({ isSuspended, note }) => isSuspended || note);
    const objects = listed.map(({ kind, namespace, name, isSuspended, note }) => {
      const { isStale = false, ...record } = note ?? {};
      return { kind, namespace, name, suspended: isSuspended, stale: isStale, ...record };
    });
    const nothing = all.length > 0 || (await hasFlux(cluster)) ? 'Nothing is suspended.' : 'This cluster has no Flux.';
    const header = ['KIND', 'NAMESPACE', 'NAME', 'SUSPENDED', 'BY', 'SINCE', 'MESSAGE'];
    printResult({ objects }, () => (listed.length === 0 ? [nothing] : tableLines([header, ...listed.map(rowOf)])));
  });
}

function rowOf({ kind, namespace, name, isSuspended, note }: FluxObject): string[] {
  const { by = '-', since, message = '-', isStale } = note ?? {};
  const time = since && !Number.isNaN(Date.parse(since)) ? formatInstant(new Date(since).toISOString()) : '-';
  return [kind, namespace, name, isSuspended ? 'yes' : 'no', by, time, isStale ? `(stale) ${message}` : message].map(
    visible,
  );
}

async function withCluster({ context }: Options, work: (cluster: Cluster) => Promise<void>): Promise<void> {
  const { Clusters } = await import('../../adapters/kubernetes/clusters.js');
  const clusters = new Clusters(process.env);
  try {
    await work(clusters.get(context));
  } finally {
    clusters.close();
  }
}
