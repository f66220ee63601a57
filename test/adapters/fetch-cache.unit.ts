import { expect, test } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import { FetchCache } from '../../src/adapters/charts/fetch-cache.js';

test.each(['answers', 'fails'])('a fetch that was under way, and %s, is not taken for a fresh one', async (ending) => {
  const shared = new FetchCache(10);
  let end;
  const held = new Promise((resolve, reject) => (end = ending === 'answers' ? resolve : reject));
  let fetches = 0;
  const ask = (maxAgeMs) => shared.get('index', maxAgeMs, async () => (++fetches === 1 ? held : 'new')).catch(String);
  const early = ask(0);
  await sleep(2);
  const [lenient, ...exacting] = [ask(60_000), ask(0), ask(0), ask(0)];
  end('old');
  expect(await Promise.all([early, lenient, ...exacting])).toEqual(['old', 'old', 'new', 'new', 'new']);
  expect(fetches).toBe(2);
});
