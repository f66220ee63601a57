import { afterAll, expect, test } from '@jest/globals';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { downloadOf } from '../../src/adapters/programs/catalog.js';
import { assertProcessor, installSandboxPrograms } from '../../src/sandbox/programs.js';

const root = mkdtempSync(join(tmpdir(), 'tidegate-processor-'));
const { arch } = process;
afterAll(() => {
  Object.defineProperty(process, 'arch', { value: arch });
  rmSync(root, { recursive: true });
});

test('on Arm the sandbox refuses before it downloads, and Temporal and helm still have downloads', async () => {
  Object.defineProperty(process, 'arch', { value: 'arm64' });
  const env = { PATH: root, TIDEGATE_CACHE: join(root, 'cache'), TIDEGATE_MIRROR: 'file:///nowhere' };
  await expect(installSandboxPrograms(env)).rejects.toThrow(/^The sandbox cannot run on Arm.*Put etcd 3.5 or later/);
  expect(existsSync(env.TIDEGATE_CACHE)).toBe(false);
  for (const name of ['temporal', 'helm']) expect(downloadOf({ name, version: '1.0.0' }).url).toContain('arm64');
});

test('an etcd on PATH counts if it runs there', async () => {
  const etcd = (script) => writeFileSync(join(root, 'etcd'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  etcd('echo etcd on unsupported platform without ETCD_UNSUPPORTED_ARCH=arm64 set; exit 1');
  await expect(assertProcessor({ PATH: root }, 'arm64')).rejects.toThrow('cannot run on Arm');
  etcd('echo etcd Version: 3.5.21');
  await expect(assertProcessor({ PATH: root }, 'arm64')).resolves.toBeUndefined();
  await expect(assertProcessor({ PATH: root }, 'arm')).rejects.toThrow('The sandbox does not run on arm.');
});
