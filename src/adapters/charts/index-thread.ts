// A worker thread: reading a whole large index takes seconds, during which heartbeats must go on.
import { parentPort, workerData } from 'node:worker_threads';
import { catalogOf } from './index-entries.js';

parentPort?.postMessage(catalogOf(new TextDecoder().decode(workerData as Uint8Array)));
