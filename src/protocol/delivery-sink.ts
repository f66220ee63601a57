import type { Service } from '../plan/model.js';

/** The end of one notification to one destination. It has `failed` when it will not be tried again. */
export interface DeliveryEnd {
  plan: string;
  service: Service['kind'];
  result: 'sent' | 'failed';
}

/** The sink by which a delivery workflow tells its worker how each notification ended. */
export type DeliverySinks = { deliverySink: { record: (end: DeliveryEnd) => void } };
