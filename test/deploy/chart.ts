import { readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parse } from 'yaml';
import type { Stack } from '../support/tidegate.js';
import { REQUIRED } from './values.js';

/** Installs the chart in a namespace that admits only restricted pods. Returns a kubeconfig of its ServiceAccount. */
export async function installChart(stack: Stack, namespace: string, values: object) {
  const { sandbox } = stack;
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await sandbox.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } });
  const install = ['install', 'tidegate', resolve('deploy/chart'), '--namespace', namespace, '--values', '-'];
  await sandbox.helm(install, JSON.stringify({ ...REQUIRED, ...values }));
  const token = await sandbox.kubectl(['create', 'token', 'tidegate', '--namespace', namespace]);
  const config = parse(await readFile(sandbox.kubeconfig, 'utf8'));
  const file = join(stack.home, `${namespace}.kubeconfig`);
  await writeFile(file, JSON.stringify({ ...config, users: [{ name: config.users[0].name, user: { token } }] }));
  return file;
}

export async function doctor(stack: Stack, args: string[], env) {
  const { exitCode, stdout } = await stack.cli(['doctor', '-o', 'json', ...args], env);
  const { checks } = JSON.parse(stdout);
  const amiss = checks.filter(({ status }) => status === 'failed' || status === 'warning');
  return {
    exitCode,
    amiss: amiss.map(({ status, name, message, remedy }) => `${status} ${name}: ${message}. ${remedy}`),
  };
}

/** The environment of an account that has only the chart's `rbac.gitops`. */
export async function accountWith(stack: Stack, namespace: string, gitops: object) {
  const rbac = { nodes: { enabled: false }, gitops };
  return { KUBECONFIG: await installChart(stack, namespace, { worker: { replicas: 0 }, rbac }) };
}

export async function rightsLacking(stack: Stack, file: string, env) {
  return (await doctor(stack, [file], env)).amiss.filter((finding) => finding.includes(' rbac: '));
}
