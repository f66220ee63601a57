// Reads one repository's index in a process of its own, so that the peak of memory is the reader's.
import { tmpdir } from 'node:os';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { ChartRepositories } from '../../dist/adapters/charts/repositories.js';
import { peakMegabytes } from './processes.js';

const source = { repository: process.argv[2], chart: 'chart0' };
const delay = monitorEventLoopDelay();
const began = performance.now();
delay.enable();
const { length: versions } = await new ChartRepositories({ env: {}, home: tmpdir() }).versions(source);
const seconds = (performance.now() - began) / 1000;
// The monitor hears of a stall only at its next tick.
await sleep(30);
const [megabytes, stallMs] = [peakMegabytes(), delay.max / 1e6].map(Math.round);
console.log(JSON.stringify({ versions, seconds, megabytes, stallMs }));
