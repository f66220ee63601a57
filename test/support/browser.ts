import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { searchPath } from '../../src/adapters/programs/search-path.js';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const executablePath =
  process.env.TIDEGATE_TEST_BROWSER ?? NAMES.map((name) => searchPath(name, process.env)).find(Boolean);

/** `test`, unless there is no Chromium: then it skips, saying so. In CI it never skips. */
export function browserTest(test) {
  if (executablePath || process.env.CI) return test;
  return (name, ...rest) => test.skip(`${name} (needs chromium on PATH, or TIDEGATE_TEST_BROWSER)`, ...rest);
}

/** Runs `use` with a page that may reach only loopback. `requested` lists whatever else it tried to. */
export async function withPage(use, viewport = { width: 1280, height: 860 }) {
  const args = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage({ viewport, reducedMotion: 'reduce' });
    page.setDefaultTimeout(40_000);
    const requested = [];
    await page.route(
      (url) => url.protocol.startsWith('http') && url.hostname !== '127.0.0.1',
      (route) => (requested.push(route.request().url()), route.abort()),
    );
    return await use(page, requested).catch(async (error) => {
      await screenshot(page, 'failure');
      throw error;
    });
  } finally {
    await browser.close();
  }
}

/** Keeps a picture in .cache/screenshots, to be looked at or copied to the docs. */
export async function screenshot(page, name, options = {}) {
  await mkdir('.cache/screenshots', { recursive: true });
  await page.screenshot({ path: join('.cache/screenshots', `${name}.png`), ...options });
}
