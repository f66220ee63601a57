import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { forgeFor, identifyForge } from '../../src/adapters/forges/index.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { remoteOf } from '../../src/plan/git-remote.js';
import { TidegateError, TransientError } from '../../src/protocol/errors.js';
import { makeCertificate, useWebServers } from '../support/web-server.js';
import { BOT } from './hosting.js';
import { HOP, withBranch, withRequest } from './open-request.js';
import { github, gitlab } from './servers.js';
import { refusal } from './stand-in.js';

const HOUR_MS = 3_600_000;
const servers = useWebServers();

afterEach(() => void jest.restoreAllMocks());

describe.each([github, gitlab])('when $provider fails', (hosting) => {
  const callsTo = (pattern: RegExp) => hosting.log.filter((line) => pattern.test(line));

  test('a write whose answer is lost is found by reading, and is not sent again', async () => {
    const { repository, forge } = await withBranch(hosting, 'lost');
    repository.dropNextAnswer('open');
    const request = await forge.open(HOP);
    const restore = hosting.override(/^PUT .*lost.*merge$/, () => refusal(502, 'Bad gateway'));
    await expect(forge.merge(request, undefined)).rejects.toThrow(TransientError);
    restore();
    repository.dropNextAnswer('merge');
    expect(await forge.merge(request, undefined)).toBeUndefined();
    expect(await repository.requests()).toMatchObject([{ state: 'merged', merger: BOT }]);
    expect(callsTo(/^P.*lost/).map((line) => line.replace(/ .* /, ' '))).toEqual(['POST 201', 'PUT 502', 'PUT 200']);
  });

  test('a head that moves just before the merge is refused by the server', async () => {
    const { repository, forge, request } = await withRequest(hosting, 'race');
    hosting.override(/^PUT .*race.*merge$/, async (usual) => {
      await repository.pushTo(HOP.branch, { 'a.yaml': 'unreviewed\n' });
      return usual();
    });
    expect(await forge.merge(request, undefined)).toMatch(/Head branch was modified|SHA does not match/);
    expect(await repository.read('a.yaml')).toBe('old\n');
  });

  test('a poll revalidates what an earlier adapter has read, and sees a change', async () => {
    const { repository, as, request } = await withRequest(hosting, 'etag');
    const first = await as(repository.token).review(request);
    const before = callsTo(/etag/).length;
    expect(await as(repository.token).review(request)).toEqual(first);
    expect(
      new Set(
        callsTo(/etag/)
          .slice(before)
          .map((line) => line.slice(-3)),
      ),
    ).toEqual(new Set(['304']));
    await repository.approve(request.number);
    expect((await as(repository.token).review(request)).approvers).toHaveLength(1);
  });

  test('every page of checks is read, and too many are an error', async () => {
    const { repository, forge, request } = await withRequest(hosting, 'pages');
    const add = (count: number, prefix: string, state: 'passed' | 'failed') => {
      for (let index = 0; index < count; index++) void repository.setCheck(request.number, `${prefix}${index}`, state);
    };
    add(50, 'a', 'failed');
    add(50, 'b', 'passed');
    await forge.review(request);
    add(50, 'c', 'failed');
    const { checks } = await forge.review(request);
    expect(checks.filter(({ name, state }) => /^[ac]/.test(name) && state === 'failed')).toHaveLength(100);
    add(851, 'd', 'passed');
    await expect(forge.review(request)).rejects.toThrow(/more than the limit of 1000/);
  });

  test.each([
    [429, () => ({ 'retry-after': '1800' })],
    [403, () => ({ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${Math.round(Date.now() / 1000) + 1800}` })],
  ])('after a rate limit of %d the token sends nothing until it ends', async (status, headers) => {
    const { forge, admin } = await withRequest(hosting, `limit${status}`);
    const pattern = new RegExp(`limit${status}`);
    const before = callsTo(pattern).length;
    const restore = hosting.override(pattern, () => ({ status, headers: headers() }));
    await expect(forge.read(1)).rejects.toThrow(TransientError);
    restore();
    const now = Date.now();
    const clock = jest.spyOn(Date, 'now').mockReturnValue(now + HOUR_MS / 4);
    await expect(forge.open(HOP)).rejects.toThrow(/limits the rate/);
    expect(callsTo(pattern)).toHaveLength(before + 1);
    expect((await admin.read(1)).state).toBe('open');
    clock.mockReturnValue(now + HOUR_MS);
    expect((await forge.read(1)).state).toBe('open');
  });

  test("a server's words are one short line without the token, and an odd answer names its field", async () => {
    const { repository, forge, request } = await withRequest(hosting, 'words');
    const words = `no\n\u001b[31m${repository.token} ${'x'.repeat(5000)}`;
    await repository.setCheck(request.number, words, 'passed');
    expect((await forge.review(request)).checks[0].name).toMatch(/^no \[redacted\] x{100,200}…$/);
    hosting.override(/^PUT .*words/, () => refusal(405, words));
    expect(await forge.merge(request, undefined)).toMatch(/^no \[redacted\] x{100,200}…$/);
    hosting.override(/^PUT .*words/, () => refusal(403, words));
    await expect(forge.merge(request, undefined)).rejects.toThrow(
      /^\S+ answers 403 Forbidden \(no \[redacted\] x+…\); .*scope.*$/,
    );
    hosting.override(/words/, async (usual) => ({
      json: { ...((await usual()).json as object), state: repository.token },
    }));
    await expect(forge.read(1)).rejects.toThrow(/as Git\w+ does: state is unexpected; check/);
  });

  test('a redirect to another origin is not followed', async () => {
    const { repository, forge } = await withRequest(hosting, 'moved');
    const other = hosting === github ? gitlab : github;
    const restore = hosting.override(/moved|version$|meta$/, () => ({
      status: 302,
      headers: { location: `${other.origin}/redirected` },
    }));
    const error = await forge.read(1).catch((caught) => caught);
    expect(error.message).toMatch(/302.*has moved/);
    expect(error).toBeInstanceOf(TidegateError);
    expect(await identifyForge(remoteOf(repository.url), { token: repository.token }, {})).toBeUndefined();
    restore();
    expect(other.log.join()).not.toContain('redirected');
  });
});

test('a web site or a cut connection is no forge, and a private authority is trusted only when it is given', async () => {
  const folder = await scratchFolder('forge-tls');
  const tls = makeCertificate(folder.path);
  await folder.remove();
  const { url, server } = await servers.start(() => '<html>Sign in</html>', tls);
  const [remote, login] = [remoteOf(`${url}/a/b.git`), { token: 'token', ca: tls.cert }];
  const read = (ca?: string) => forgeFor({ provider: 'gitea', remote }, { ...login, ca }, {}).read(1);
  await expect(read()).rejects.toThrow(/not trusted/);
  await expect(read(tls.cert)).rejects.toThrow(/not JSON; check/);
  expect(await identifyForge(remote, login, {})).toBeUndefined();
  server.removeAllListeners('request').on('request', ({ socket }) => socket.destroy());
  expect(await identifyForge(remote, login, {})).toBeUndefined();
});
