/** What a plan can notify of. */
export const NOTIFICATION_EVENTS = [
  'started',
  'working',
  'approval',
  'suspended',
  'resumed',
  'edited',
  'overridden',
  'stalled',
  'unstalled',
  'halted',
  'drift',
  'finished',
] as const;

export type NotificationEvent = (typeof NOTIFICATION_EVENTS)[number];
