import { execa } from 'execa';
import { dump } from 'js-yaml';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';

export const title = 'reading a 50 MB chart index over loopback';

const READER = join(import.meta.dirname, '../rig/index-reader.js');
const SIZE = 50e6;

function entryOf(name, number) {
  const version = `${Math.floor(number / 1000)}.${Math.floor(number / 10) % 100}.${number % 10}`;
  return {
    annotations: { category: 'Database', images: `- name: ${name}\n  image: example.com/${name}:${version}\n` },
    apiVersion: 'v2',
    appVersion: version,
    created: '2026-01-01T00:00:00Z',
    dependencies: [{ name: 'common', repository: 'oci://example.com/charts', tags: ['common'], version: '2.x.x' }],
    description: `${name} is a chart that exists to take up as much room in an index as a real one does. `.repeat(2),
    digest: createHash('sha256')
      .update(name + version)
      .digest('hex'),
    keywords: ['database', 'sql', 'replication', 'cluster'],
    maintainers: [{ name: 'Example', url: 'https://example.com' }],
    name,
    urls: [`${name}-${version}.tgz`],
    version,
  };
}

function indexOf(charts, write) {
  const documentOf = (versions) => {
    const listOf = (name) => Array.from({ length: versions }, (_, number) => entryOf(name, number));
    const names = Array.from({ length: charts }, (_, number) => `chart${number}`);
    return { apiVersion: 'v1', entries: Object.fromEntries(names.map((name) => [name, listOf(name)])) };
  };
  return Buffer.from(write(documentOf(Math.ceil((20 * SIZE) / write(documentOf(20)).length))));
}

export async function* run() {
  const yaml = (document) => dump(document, { noArrayIndent: true, noRefs: true });
  const shapes = {
    'YAML, 200 charts': () => indexOf(200, yaml),
    'YAML, one chart': () => indexOf(1, yaml),
    'JSON, 200 charts': () => indexOf(200, JSON.stringify),
    'YAML that must be parsed whole': () => indexOf(200, (document) => `%YAML 1.1\n---\n${yaml(document)}`),
  };
  for (const [what, make] of Object.entries(shapes)) {
    const index = make();
    const server = createServer((_, response) => response.end(index)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const reading = execa(process.execPath, [READER, `http://127.0.0.1:${server.address().port}`]);
    const { versions, seconds, megabytes, stallMs } = JSON.parse((await reading.finally(() => server.close())).stdout);
    const detail = `${versions} versions; peak memory ${megabytes} MB; longest stall of the event loop ${stallMs} ms`;
    yield { what, value: seconds, unit: 's', detail };
  }
}
