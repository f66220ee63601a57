import { EXIT, printAside } from './output.js';

/** Aborts on the first Ctrl-C or SIGTERM, so that a command can stop in order. A second one ends the process. */
export function onInterruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      if (!controller.signal.aborted) return controller.abort();
      printAside('Not waiting. A running helm or command goes on, and the next worker picks it up.');
      process.exit(EXIT.interrupted);
    });
  }
  return controller.signal;
}
