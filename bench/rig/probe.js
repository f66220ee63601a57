// Loaded into the worker with --import. It counts what the worker asks of Kubernetes, and answers each message with that.
import { subscribe } from 'node:diagnostics_channel';
import { isMainThread } from 'node:worker_threads';

const RESOURCE = /^\/(?:api|apis\/[^/]+)\/[^/]+\/(?:namespaces\/[^/]+\/)?([^/]+)(\/[^/]+)?(\/[^/]+)?$/;

function kindOf({ method, path }) {
  const [address, query = ''] = path.split('?');
  const [, plural = 'discovery', name, subresource = ''] = RESOURCE.exec(address) ?? [];
  const read = query.includes('watch=true') ? 'watch' : name ? 'get' : 'list';
  return `${method === 'GET' ? read : method.toLowerCase()} ${plural}${subresource}`;
}

if (isMainThread) {
  const requests = {};
  let [connections, evictions] = [0, 0];
  const sockets = new WeakSet();
  subscribe('http.client.response.finish', ({ request, response }) => {
    if (!/^\/(apis?|version)\b/.test(request.path)) return;
    const kind = kindOf(request);
    requests[kind] = (requests[kind] ?? 0) + 1;
    if (kind === 'post pods/eviction' && response.statusCode < 300) evictions++;
    if (!sockets.has(request.socket)) connections++;
    sockets.add(request.socket);
  });
  process.on('message', () => process.send({ requests, connections, evictions, cpu: process.cpuUsage() }));
  process.on('disconnect', () => process.kill(process.pid));
  process.channel.unref();
}
