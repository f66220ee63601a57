import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { pinnedProgram } from '../src/adapters/programs/index.js';

test('docker-compose.yml is valid, pins its images and publishes ports on loopback only', async () => {
  const args = ['--file', 'docker-compose.yml', '--profile', '*', 'config', '--format', 'json'];
  const { services } = JSON.parse((await execa(await pinnedProgram('docker-compose'), args)).stdout);

  expect(services.temporal.environment.POSTGRES_PWD).toBe(services.postgres.environment.POSTGRES_PASSWORD);
  const { worker, chatops, ...others } = services;
  for (const { image } of Object.values(others)) expect(image).toMatch(/:\d+\.\d+/);
  expect(worker.volumes).toContainEqual(
    expect.objectContaining({ target: worker.environment.KUBECONFIG, read_only: true }),
  );
  expect(chatops.volumes).toBeUndefined();
  const published = Object.values(services).flatMap(({ ports = [] }) => ports);
  expect(published.map((port) => `${port.host_ip}:${port.published}`)).toEqual(
    [3000, 7233, 8080, 9464].map((port) => `127.0.0.1:${port}`),
  );
});
