// Read from /proc, so the benchmarks need Linux.
import { readdirSync, readFileSync } from 'node:fs';

const MS_PER_TICK = 10;

/** Not getrusage, whose peak a child inherits from its parent. */
export function peakMegabytes(pid = 'self') {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) / 1e6;
}

function statOf(pid) {
  try {
    const [, name, rest] = /\((.*)\) (.*)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    const fields = rest.split(' ').map(Number);
    return [{ pid: Number(pid), name, parent: fields[1], ms: (fields[11] + fields[12]) * MS_PER_TICK }];
  } catch {
    return [];
  }
}

/** The CPU milliseconds so far of this process and its living descendants. `names` go by pid, before programs' own. */
export function cpuByProgram(names) {
  const all = readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap(statOf);
  const family = all.filter(({ pid }) => pid === process.pid);
  const used = {};
  for (const { pid, name, ms } of family) {
    family.push(...all.filter(({ parent }) => parent === pid));
    used[names[pid] ?? name] = (used[names[pid] ?? name] ?? 0) + ms;
  }
  return used;
}
