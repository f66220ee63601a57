// Preloaded into a worker: loads its code, then waits to be told its home, so that it is ready when a fault wants it.
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  await import(new URL('../worker/worker.js', pathToFileURL(process.argv[1])));
  const [home] = await Promise.race([once(process.stdin, 'data'), once(process.stdin, 'end')]);
  if (!home) process.exit();
  process.env.TIDEGATE_HOME = home.toString();
  process.stdin.destroy();
}
