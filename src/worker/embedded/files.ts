/** What the embedded Temporal keeps in its folder, TIDEGATE_HOME/temporal. */
export const FILES = {
  database: 'temporal.db',
  /** Present until the first start has succeeded. A database beside it is half made, and nobody has used it. */
  unfinished: 'unfinished',
  ports: 'ports.json',
  /** Held by the daemon and by the server, so that a second server cannot start while either lives. */
  lock: 'lock',
  socket: 'keeper.sock',
  serverLog: 'temporal.log',
  daemonLog: 'keeper.log',
};

/** The one line that the daemon sends to each client. */
export type Greeting = { address: string; uiUrl: string } | { error: string };
