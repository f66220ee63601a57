import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { eventuallyPasses } from '../support/eventually.js';
import { Enclosure } from './enclosure.js';
import { hostState } from './host-state.js';

const { busybox } = JSON.parse(process.env.TIDEGATE_PROGRAMS);

// What a node leaves when it is cut short: mounts, files, an address, and a daemon in nested cgroups and a namespace.
const LITTER = `
  set -e
  mkdir "$TMPDIR/mount"; mount -t tmpfs litter "$TMPDIR/mount"; touch "$TMPDIR/mount/file"
  "$0" ip address add 192.0.2.1/32 dev lo
  setsid unshare --net sleep 600 &
  for prefix in $ENCLOSURE_CGROUPS; do
    mkdir -p "$prefix-node/pod"
    case $prefix in */pids/*) echo $! >"$prefix-node/pod/cgroup.procs" ;; esac
  done
  echo littered
  until [ -e "$TMPDIR/fail" ]; do sleep 0.1; done
  exit 3`;

const OWNER = `
  import { Enclosure } from ${JSON.stringify(new URL('enclosure.js', import.meta.url).href)};
  const [name, busybox, litter] = process.argv.slice(1);
  process.stdin.on('end', () => process.exit()).resume();
  process.exit(await new Enclosure(busybox, name).run(['sh', '-c', litter, busybox]));`;

/** Its owner has a process group of its own, as a terminal's job has, and ends with this process. */
async function litteredEnclosure() {
  const enclosure = new Enclosure(busybox);
  const before = hostState(enclosure);
  const args = ['--input-type=module', '--eval', OWNER, enclosure.name, busybox, LITTER];
  const owner = execa(process.execPath, args, { detached: true, reject: false, stderr: 'inherit', timeout: 60_000 });
  await Promise.race([once(owner.stdout, 'data'), owner]);

  const during = hostState(enclosure);
  const shell = during.processes.find((it) => it.endsWith(' bash'));
  expect(shell).toBeDefined();
  expect(during.cgroups).toContainEqual(expect.stringContaining(enclosure.name));
  expect(during.folders).toContain(enclosure.folder);
  expect([during.network, during.mounts]).toEqual([before.network, before.mounts]);
  return { enclosure, before, owner, insider: parseInt(shell) };
}

test('a failure inside is reported, and leaves nothing behind', async () => {
  const { enclosure, before, owner, insider } = await litteredEnclosure();
  writeFileSync(`/proc/${insider}/root${enclosure.folder}/fail`, '');
  expect((await owner).exitCode).toBe(3);
  expect(hostState(enclosure)).toEqual(before);
});

test.each(['SIGINT', 'SIGKILL'])('%s to the whole job leaves nothing behind', async (signal) => {
  const { enclosure, before, owner } = await litteredEnclosure();
  process.kill(-owner.pid, signal);
  await eventuallyPasses(() => expect(hostState(enclosure)).toEqual(before));
  expect((await owner).signal).toBe(signal);
});
