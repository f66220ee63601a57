// How long a 50 MB index takes to read, in how much memory, and the longest that the event loop stands still meanwhile.
// After `npm run build`: node bench/chart-index.js
import { execa } from 'execa';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { dump } from 'js-yaml';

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

async function measure(repository) {
  const { ChartRepositories } = await import('../dist/adapters/charts/repositories.js');
  const delay = monitorEventLoopDelay();
  const began = performance.now();
  delay.enable();
  const versions = await new ChartRepositories({ env: {}, home: tmpdir() }).versions({ repository, chart: 'chart0' });
  const seconds = (performance.now() - began) / 1000;
  await new Promise((resolve) => setTimeout(resolve, 30));
  // Not getrusage, whose peak a child inherits from its parent.
  const peakKb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
  return {
    versions: versions.length,
    seconds: +seconds.toFixed(1),
    peakMB: Math.round(peakKb / 1000),
    stallMs: Math.round(delay.max / 1e6),
  };
}

async function compare() {
  const yaml = (document) => dump(document, { noArrayIndent: true, noRefs: true });
  const shapes = {
    'YAML, 200 charts': () => indexOf(200, yaml),
    'YAML, one chart': () => indexOf(1, yaml),
    'JSON, 200 charts': () => indexOf(200, JSON.stringify),
    'YAML that must be parsed whole': () => indexOf(200, (document) => `%YAML 1.1\n---\n${yaml(document)}`),
  };
  const results = {};
  for (const [shape, make] of Object.entries(shapes)) {
    const index = make();
    const server = createServer((_, response) => response.end(index)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { stdout } = await execa(process.execPath, [
      import.meta.filename,
      `http://127.0.0.1:${server.address().port}`,
    ]);
    server.close();
    results[shape] = { MB: Math.round(index.length / 1e6), ...JSON.parse(stdout) };
  }
  console.table(results);
}

if (process.argv[2]) console.log(JSON.stringify(await measure(process.argv[2])));
else await compare();
