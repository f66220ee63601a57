import { expect, test } from '@jest/globals';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { explainFullDisk, isFull, isOutOfSpace, writeFileIfRoom } from '../../src/full-disk.js';

test('a full disk and a used-up quota are explained, and no other failure is', () => {
  expect(() => writeFileIfRoom('/dev/full', 'text')).toThrow(/^The disk that holds \/dev\/full is full.*Free some/);
  // As Node 20 reports EDQUOT.
  const quota = { errno: -constants.errno.EDQUOT, code: 'Unknown system error -122', path: '/state/lock' };
  expect(explainFullDisk(quota, [])).toMatchObject({ message: expect.stringContaining('holds /state is full') });
  expect(isOutOfSpace(new Error('wrapped', { cause: quota }))).toBe(true);
  for (const other of [undefined, 'ENOSPC', new Error('no space left on device'), { errno: -constants.errno.EACCES }]) {
    expect(explainFullDisk(other, [])).toBe(other);
  }
});

test('with room, a file is replaced in place and the probe leaves nothing', () => {
  const folder = mkdtempSync(join(tmpdir(), 'tidegate-room-'));
  const file = join(folder, 'report');
  writeFileSync(file, 'the earlier one', { mode: 0o600 });
  writeFileIfRoom(file, 'one that is longer than the earlier one');
  expect(readFileSync(file, 'utf8')).toBe('one that is longer than the earlier one');
  writeFileIfRoom(file, 'new');
  expect(() => writeFileIfRoom(file, 'newer', 'wx')).toThrow('EEXIST');
  expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual(['new', 0o600]);
  expect([isFull(folder), isFull(join(folder, 'missing')), readdirSync(folder)]).toEqual([false, false, ['report']]);
  rmSync(folder, { recursive: true });
});
