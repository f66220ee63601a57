import { join } from 'node:path';
import { isolate } from '../support/sandbox.js';
import { useStack } from '../support/tidegate.js';

export const stack = useStack();
const job = { image: 'sandbox/upgrade' };

// Every plan's nodes count against every budget, and these plans run side by side.
export const nodeStep = (selector, extra = {}) => ({
  name: 'nodes',
  nodes: { selector, version: stack.sandbox.versions.server, job, maxUnavailable: 10, ...extra },
});
export const upgraded = (nodes) => stack.sandbox.nodeEvents('upgrade', nodes).map(({ node }) => node);
export const cordoned = async (labels) =>
  (await stack.sandbox.list('Node', { labels })).filter(({ spec }) => spec.unschedulable).length;
export const json = async (args, env) => JSON.parse((await stack.cli([...args, '-o', 'json'], env)).stdout);

/** A window in UTC, from and to so many seconds from now. */
export function windowIn(fromSeconds, toSeconds) {
  const clock = (seconds) => new Date(Date.now() + seconds * 1000).toISOString().slice(11, 19);
  return { from: clock(fromSeconds), to: clock(toSeconds) };
}

export async function installed(name, versions) {
  const { sandbox } = stack;
  const { nodeSelector } = await isolate(sandbox, `${name}-home`);
  sandbox.charts.publish(name, versions);
  await sandbox.install({ name, namespace: name, version: versions[0], values: { nodeSelector } });
  return { name, namespace: name, chart: name, repository: sandbox.charts.url };
}

export async function helmHistory(name) {
  return JSON.parse(await stack.sandbox.helm(['history', name, '-n', name, '-o', 'json'])).map(({ chart }) =>
    chart.slice(name.length + 1),
  );
}

/** The environment of a user who has configured no Temporal. */
export function embedded(name) {
  return { ...stack.sandbox.env, TIDEGATE_HOME: join(stack.home, name) };
}

export function collect(child) {
  const output = { text: '' };
  child.stdout.on('data', (text) => (output.text += text));
  return output;
}
