import { EventEmitter } from 'node:events';
import type { DeliveryEnd } from '../protocol/delivery-sink.js';

/** What this process's sinks and logger see, for its metrics. There is one, as there is one Temporal runtime. */
export const workerEvents = new EventEmitter<{ delivery: [DeliveryEnd]; workflowTaskFailure: [] }>();
