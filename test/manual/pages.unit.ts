import { expect, test } from '@jest/globals';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createProgram } from '../../src/cli/program.js';
import { readWorkerFile } from '../../src/plan/worker-files.js';
import { readPlanOrFleetText } from '../../src/plan/file.js';
import { plansOf } from '../../src/plan/fleet/cluster-plan.js';
import { blocksOf, codeSpansIn, manualPages, proseOf } from './markdown.js';

const pages = manualPages();
const program = createProgram();

const documents = pages.flatMap((page) =>
  blocksOf(page)
    .filter(({ language, text }) => /^ya?ml$/.test(language) && /^apiVersion: tidegate\//m.test(text))
    .map(({ text }) => [/^kind: (\w+)/m.exec(text)?.[1], page, text]),
);

test.each(documents)('the %s in %s is valid', (kind, name, text) => {
  if (!kind.endsWith('Plan')) expect(readWorkerFile({ name, text }, '/')).toEqual({ kind });
  else expect(plansOf(readPlanOrFleetText({ name, text }, '/').plan)[0].steps).not.toEqual([]);
});

test('every guide has a whole plan', () => {
  const withPlans = documents.map(([, page]) => page);
  expect(withPlans).toEqual(expect.arrayContaining(pages.filter((page) => page.startsWith('docs/guides/'))));
});

/** As GitHub makes them of headings. It matches them in any letter case. */
function anchorsOf(page: string): string[] {
  const slugs = [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

function linksIn(page: string): string[] {
  const targets = [...proseOf(page).matchAll(/\]\(([^)\s]+)\)/g)].map(([, target]) => target);
  return targets.filter((target) => !/^\w+:/.test(target));
}

function resolves(link: string, page: string): boolean {
  const [path, anchor] = link.split('#');
  const file = path === '' ? page : join(dirname(page), path);
  return existsSync(file) && (anchor === undefined || anchorsOf(file).includes(anchor.toLowerCase()));
}

test('every relative link and anchor resolves', () => {
  const links = pages.flatMap((page) => linksIn(page).map((link) => ({ page, link })));
  expect(links.length).toBeGreaterThan(pages.length);
  expect(links.filter(({ page, link }) => !resolves(link, page)).map(({ page, link }) => `${page}: ${link}`)).toEqual(
    [],
  );
});

test("the README's table has every page", () => {
  const listed = linksIn('README.md');
  expect(pages.filter((page) => page !== 'README.md' && !listed.includes(page))).toEqual([]);
});

/** What follows `tidegate` in each command of a page's code, up to the end of that command. */
function commandsIn(page: string): string[] {
  const inBlocks = blocksOf(page)
    .filter(({ language }) => ['sh', 'console'].includes(language))
    .flatMap(({ language, text }) =>
      text
        .replaceAll('\\\n', ' ')
        .split('\n')
        .filter((line) => language === 'sh' || line.startsWith('$ ')),
    );
  return [...inBlocks, ...codeSpansIn(proseOf(page))].flatMap((line) => {
    const bare = line.replace(/(^| )#.*/, '').replace(/"[^"$]*"|'[^']*'/g, 'TEXT');
    return [...bare.matchAll(/(?:^|\$ |\(|[|&;] |=\S+ |npx )tidegate ([a-z][^|&;>)]*)/g)].map(([, rest]) => rest);
  });
}

/** The words that are no command or flag of the CLI. */
function unknownIn(line: string): string[] {
  const words = line.split(/[\s[\]]+/).filter(Boolean);
  let command = program;
  while (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? '')) {
    const name = words.shift();
    if (name === 'help') return [];
    command = command.commands.find((it) => it.name() === name);
    if (!command) return [name];
  }
  const flags = ['--help', ...[...program.options, ...command.options].flatMap(({ short, long }) => [short, long])];
  return words.filter((word) => /^--?[a-z]/i.test(word) && !flags.includes(word.replace(/=.*/, '')));
}

test('every command and flag that is shown exists', () => {
  expect([unknownIn('stat winter'), unknownIn('sandbox up --minor 1.31 -o json')]).toEqual([['stat'], ['--minor']]);
  const shown = pages.flatMap((page) => commandsIn(page).map((line) => ({ page, line })));
  expect(shown.length).toBeGreaterThan(pages.length);
  expect(shown.filter(({ line }) => unknownIn(line).length > 0)).toEqual([]);
});

/** In its quotations, and in the column "The message" of its tables. */
function messagesIn(page: string): string[] {
  return proseOf(page)
    .split('\n\n')
    .flatMap((paragraph) => {
      if (paragraph.startsWith('> ')) return codeSpansIn(paragraph);
      const [header, ...rows] = paragraph.split('\n').map((row) => row.split('|').map((cell) => cell.trim()));
      const column = header.indexOf('The message');
      return column < 0 ? [] : rows.flatMap((cells) => codeSpansIn(cells[column] ?? ''));
    });
}

test('every message that halted.md quotes is in the source', () => {
  const source = readdirSync('src', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => readFileSync(join('src', name), 'utf8'))
    .join('\n')
    .replace(/^\s*(\/\/|\/?\*).*/gm, '')
    .replace(/['"`] \+\s+['"`]|\\/g, '');
  const messages = messagesIn('docs/halted.md');
  expect(messages.length).toBeGreaterThan(40);
  const fixedParts = messages
    .flatMap((message) => message.split(/…|\b(?:NODE|RELEASE|VERSION)\b/))
    .map((part) => part.replace(/^\W+|\W+$/g, ''));
  expect(fixedParts.filter((part) => !source.includes(part))).toEqual([]);
});
