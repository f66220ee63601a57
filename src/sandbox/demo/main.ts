// `npm run demo`: one plan, run by the real CLI, on a cluster that is thrown away afterwards.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { startSandbox } from '../index.js';
import { DATABASE, seed, RELEASE, writePlan } from '../practice.js';
import { installSandboxPrograms } from '../programs.js';
import { trackReadyPods } from '../ready-pods.js';
import type { Sandbox } from '../sandbox.js';
import { DemoCli } from './cli.js';
import { heading, quote, say, transcript } from './narration.js';
import { playOnCall } from './on-call.js';

const WINDOW_OPENS_IN_MS = { least: 8000, most: 25_000 };
const WINDOW_LASTS_MS = 3_600_000;
const INTERRUPTED = 130;

interface Stage {
  sandbox: Sandbox;
  cli: DemoCli;
}

const interruption = new AbortController();

try {
  await installSandboxPrograms(process.env);
  await demonstrate();
} catch (error) {
  if (!interruption.signal.aborted) console.error(messageOf(error));
  process.exitCode = interruption.signal.aborted ? INTERRUPTED : 1;
}

async function demonstrate(): Promise<void> {
  heading('1. A practice cluster');
  say('Starting a real Kubernetes control plane and Temporal. Only the kubelets are simulated.');
  const began = Date.now();
  const sandbox = await startSandbox();
  const cli = new DemoCli(sandbox);
  try {
    await Promise.all([seed(sandbox), cli.startTemporal()]);
    // Before this, a signal simply ends the process, and the servers and files go with it.
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort(name));
    const database = await trackReadyPods(sandbox, DATABASE.namespace);
    describeCluster(sandbox);
    await runPlan({ sandbox, cli }, await showPlan(sandbox, Date.now() - began));
    await showResult(sandbox, database.lowest);
  } finally {
    await cli.stopTemporal();
    await sandbox.stop();
    say('', 'The cluster and Temporal are gone. For a cluster that stays: npx tidegate sandbox up');
  }
}

function describeCluster({ versions }: Sandbox): void {
  say(
    `  - three nodes at ${versions.nodes}`,
    `  - the StatefulSet ${DATABASE.name}: a member pinned to each node, ${DATABASE.start} to start, no disruption budget`,
    `  - the Helm release ${RELEASE.name} at ${RELEASE.installed}, five versions behind its repository`,
  );
}

async function showPlan(sandbox: Sandbox, setUpMs: number): Promise<string> {
  // The worker must be up before the window opens, and a machine that was slow so far will be slow again.
  const opens = Date.now() + Math.min(Math.max(setUpMs, WINDOW_OPENS_IN_MS.least), WINDOW_OPENS_IN_MS.most);
  const timeOfDay = (instant: number): string => new Date(instant).toISOString().slice(11, 19);
  const file = await writePlan(sandbox, { from: timeOfDay(opens), to: timeOfDay(opens + WINDOW_LASTS_MS) });
  heading('2. The plan');
  quote(await readFile(file, 'utf8'));
  return basename(file);
}

async function runPlan(stage: Stage, file: string): Promise<void> {
  heading('3. The run');
  say('It sleeps until its window opens. Between nodes, a second terminal suspends and resumes it.');
  say('', transcript(['tidegate', 'run', file]));

  // On a terminal the run redraws its progress, so nothing else may be printed until it ends.
  const heldBack: string[] = [];
  const tell = process.stdout.isTTY ? (text: string): void => void heldBack.push(text) : say;
  const ended = new AbortController();
  const trouble = new AbortController();
  const onCall = playOnCall(stage, tell, ended.signal).catch((error: unknown) => {
    if (!ended.signal.aborted) trouble.abort(error);
  });
  const stopped = AbortSignal.any([interruption.signal, trouble.signal]);
  const succeeded = await stage.cli.show(['run', file], stopped);
  ended.abort();
  await onCall;
  stopped.throwIfAborted();
  if (!succeeded) throw new TidegateError('The demo failed: its plan did not succeed, for the reason above.');
  if (heldBack.length > 0) say('', 'Meanwhile, in the second terminal:', ...heldBack);
}

async function showResult(sandbox: Sandbox, fewestReady: number): Promise<void> {
  const history = ['history', RELEASE.name, '-n', RELEASE.namespace];
  heading('4. What the cluster says');
  // helm pads its columns and then adds tabs, which would wrap on most terminals.
  say(transcript(['helm', ...history], (await sandbox.helm(history)).replaceAll('\t', '  ')), '');
  say(transcript(['kubectl', 'get', 'nodes'], await sandbox.kubectl(['get', 'nodes'])), '');
  say(`The StatefulSet ${DATABASE.name} never had fewer than ${fewestReady} of its 3 members Ready.`);
}
