import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { pinnedProgram } from '../src/adapters/programs/index.js';

test('docker-compose.yml is valid, pins its images and publishes ports on loopback only', async () => {
  const args = ['--file', 'docker-compose.yml', 'config', '--format', 'json'];
  const { services } = JSON.parse((await execa(await pinnedProgram('docker-compose'), args)).stdout);

  expect(services.temporal.environment.POSTGRES_PWD).toBe(services.postgres.environment.POSTGRES_PASSWORD);
  for (const { image } of Object.values(services)) expect(image).toMatch(/:\d+\.\d+/);
  const published = Object.values(services).flatMap(({ ports = [] }) => ports);
  expect(published.map((port) => `${port.host_ip}:${port.published}`)).toEqual(['127.0.0.1:7233', '127.0.0.1:8080']);
});
