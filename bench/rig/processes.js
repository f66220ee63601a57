// Read from /proc, so the benchmarks need Linux.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

const MS_PER_TICK = 10;
const NICENESS = 10;
const V8_THREADS = 5;

/** Not getrusage, whose peak a child inherits from its parent. */
export function peakMegabytes(pid = 'self') {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) / 1e6;
}

function statOf(pid, folder = '/proc') {
  try {
    const [, name, rest] = /\((.*)\) (.*)/.exec(readFileSync(`${folder}/${pid}/stat`, 'utf8'));
    const fields = rest.split(' ').map(Number);
    return [
      { pid: Number(pid), name, parent: fields[1], startedAt: fields[19], ms: (fields[11] + fields[12]) * MS_PER_TICK },
    ];
  } catch {
    return [];
  }
}

/** This process and its living descendants. */
function ownProcesses() {
  const all = readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((pid) => statOf(pid));
  const family = all.filter(({ pid }) => pid === process.pid);
  for (const { pid } of family) family.push(...all.filter(({ parent }) => parent === pid));
  return family;
}

/** Their CPU milliseconds so far. `names` go by pid, before programs' own. */
export function cpuByProgram(names) {
  const used = {};
  for (const { pid, name, ms } of ownProcesses()) used[names[pid] ?? name] = (used[names[pid] ?? name] ?? 0) + ms;
  return used;
}

/** The CPU milliseconds of a worker's living threads so far. Node names none of its own, but starts V8's first. */
export function cpuByThread(pid) {
  const folder = `/proc/${pid}/task`;
  const threads = readdirSync(folder)
    .flatMap((id) => statOf(id, folder))
    .sort((a, b) => a.startedAt - b.startedAt || a.pid - b.pid);
  const used = {};
  for (const [n, { name, ms }] of threads.entries()) {
    const own = n === 0 ? 'main thread' : n <= V8_THREADS ? "V8's collectors and compilers" : 'workflows';
    const role = name === threads[0].name ? own : name.startsWith('v8:') ? 'profiler' : "Temporal's core";
    used[role] = (used[role] ?? 0) + ms;
  }
  return used;
}

/** Gives those of them whose names match only the CPU that others leave. Linux ranks each thread, and each session. */
export async function yieldCpu(pattern) {
  for (const { pid } of ownProcesses().filter(({ name }) => pattern.test(name))) {
    for (const thread of readdirSync(`/proc/${pid}/task`)) setPriority(Number(thread), NICENESS);
    if (existsSync(`/proc/${pid}/autogroup`)) writeFileSync(`/proc/${pid}/autogroup`, String(NICENESS));
    // Only root may do that more than ten times a second.
    await sleep(120);
  }
}
