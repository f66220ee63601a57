// A set of histories: test/histories/SET/TYPE.json.gz, each a list of `{workflowId, history}` in Temporal's JSON.
import { historyToJSON } from '@temporalio/common/proto-utils';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';

const ROOT = join('test', 'histories');
const EXTENSION = '.json.gz';

export const RELEASE = JSON.parse(readFileSync('package.json', 'utf8')).version;

export function releases() {
  return readdirSync(ROOT);
}

export function readSet(release: string) {
  return readdirSync(join(ROOT, release)).flatMap((file) => {
    const runs = JSON.parse(gunzipSync(readFileSync(join(ROOT, release, file))).toString());
    return runs.map((run) => ({ ...run, type: file.slice(0, -EXTENSION.length) }));
  });
}

/** A committed set is the record of what a release did, so today's code must never write it again. */
export function requireUncommitted(set: string) {
  if (!/^\w[\w.-]*$/.test(set)) throw new Error(`"${set}" cannot name a set. Use letters, digits, "." and "-".`);
  const committed = execFileSync('git', ['ls-tree', 'HEAD', '--', join(ROOT, set)], { encoding: 'utf8' });
  if (committed === '') return;
  throw new Error(
    `The histories in ${join(ROOT, set)} are committed, and are not recorded again. ` +
      'Raise the version in package.json, or name another set in TIDEGATE_HISTORY_SET.',
  );
}

export function writeSet(set: string, runs: { type: string; workflowId: string; history }[]) {
  requireUncommitted(set);
  const files = [...new Set(runs.map(({ type }) => type))].map((type) => {
    const ofType = runs.filter((run) => run.type === type);
    const list = ofType.map(({ workflowId, history }) => ({ workflowId, history: JSON.parse(historyToJSON(history)) }));
    return [type + EXTENSION, gzipSync(JSON.stringify(list, scrub), { level: 9 })];
  });
  rmSync(join(ROOT, set), { recursive: true, force: true });
  mkdirSync(join(ROOT, set), { recursive: true });
  for (const [name, bytes] of files) writeFileSync(join(ROOT, set, name), bytes);
}

/** Takes out what tells of the machine that recorded it, in payloads too. Replay depends on none of it. */
function scrub(key: string, value) {
  if (key === 'stackTrace') return undefined;
  if (typeof value !== 'string') return value;
  if (key !== 'data') return anonymous(value);
  return Buffer.from(anonymous(Buffer.from(value, 'base64').toString('latin1')), 'latin1').toString('base64');
}

function anonymous(text: string) {
  const words = [
    [process.cwd(), '/project'],
    [tmpdir(), '/scratch'],
    [homedir(), '/home'],
    [hostname(), 'host'],
  ];
  return words.reduce((rest, [word, standIn]) => {
    const literal = word.replace(/[^\w]/g, '\\$&');
    return rest.replace(new RegExp(`(?<![\\w])${literal}(?![\\w])`, 'g'), standIn);
  }, text);
}
