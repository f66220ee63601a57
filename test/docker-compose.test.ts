import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pinnedProgram } from '../src/adapters/programs/index.js';

const project = mkdtempSync(join(tmpdir(), 'tidegate-compose-'));
afterAll(() => rmSync(project, { recursive: true }));

async function servicesWith(env = {}) {
  const args = [
    '--file',
    'docker-compose.yml',
    '--project-directory',
    project,
    '--profile',
    '*',
    'config',
    '--format',
    'json',
  ];
  const { stdout } = await execa(await pinnedProgram('docker-compose'), args, {
    env: { HOME: project, ...env },
    extendEnv: false,
  });
  return JSON.parse(stdout).services;
}

test('docker-compose.yml is valid, pins its images and publishes ports on loopback only', async () => {
  const services = await servicesWith();
  expect(services.temporal.environment.POSTGRES_PWD).toBe(services.postgres.environment.POSTGRES_PASSWORD);
  const { worker, chatops, ...others } = services;
  for (const { image } of Object.values(others)) expect(image).toMatch(/:\d+\.\d+/);
  expect(worker.volumes).toContainEqual(
    expect.objectContaining({ target: worker.environment.KUBECONFIG, read_only: true }),
  );
  expect(JSON.stringify(chatops)).not.toMatch(/kubeconfig/i);
  // An empty one would keep the worker from starting.
  expect(worker.environment.TIDEGATE_POLICY).toBeNull();
  const published = Object.values(services).flatMap(({ ports = [] }) => ports);
  expect(published.map((port) => `${port.host_ip}:${port.published}`)).toEqual(
    [3000, 7233, 8080, 9464].map((port) => `127.0.0.1:${port}`),
  );
});

test('it runs the Temporal server and web UI that the tests run', async () => {
  const { stdout } = await execa(await pinnedProgram('temporal'), ['--version']);
  const [, server, ui] = /Server (\S+), UI (\S+)\)/.exec(stdout);
  expect(await servicesWith()).toMatchObject({
    temporal: { image: `temporalio/server:${server}` },
    schema: { image: `temporalio/admin-tools:${server}` },
    ui: { image: `temporalio/ui:${ui}` },
  });
});

test('it passes notification variables, keys, a policy and a chat configuration', async () => {
  writeFileSync(join(project, '.env'), 'TIDEGATE_NOTIFY_OTHER=other\nTIDEGATE_NOTIFY_WEBHOOK=hook\n');
  const { worker, chatops } = await servicesWith({
    TIDEGATE_NOTIFY_SLACK: 'slack',
    TIDEGATE_POLICY: 'my policy.yaml',
    TIDEGATE_ENCRYPTION_KEYS_FILE: '/secret/keys',
    TIDEGATE_CHAT_CONFIG: './chat.yml',
  });
  const sourceOf = ({ volumes, environment }, name) =>
    volumes.find(({ target }) => target === environment[name]).source;
  expect(worker.environment).toMatchObject({
    TIDEGATE_NOTIFY_SLACK: 'slack',
    TIDEGATE_NOTIFY_OTHER: 'other',
    TIDEGATE_NOTIFY_WEBHOOK: 'hook',
  });
  expect(sourceOf(worker, 'TIDEGATE_POLICY')).toBe(join(project, 'my policy.yaml'));
  for (const service of [worker, chatops])
    expect(sourceOf(service, 'TIDEGATE_ENCRYPTION_KEYS_FILE')).toBe('/secret/keys');
  expect(sourceOf(chatops, 'TIDEGATE_CHAT_CONFIG')).toBe(join(project, 'chat.yml'));
  expect(JSON.stringify(chatops)).not.toContain('TIDEGATE_NOTIFY');
});
