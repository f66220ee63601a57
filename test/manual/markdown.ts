import { readdirSync, readFileSync } from 'node:fs';

const FENCED = /^( *)```(\w*)\n(.*?)^ *```/gms;

export interface Block {
  language: string;
  text: string;
  /** The page up to the block. */
  before: string;
}

/** The pages of the manual: those at the top of the repository, and all under docs/. */
export function manualPages(): string[] {
  const inDocs = readdirSync('docs', { recursive: true, encoding: 'utf8' }).map((name) => `docs/${name}`);
  return [...readdirSync('.'), ...inDocs].filter((name) => name.endsWith('.md'));
}

/** A page's fenced blocks, without the indent that they have in a list. */
export function blocksOf(page: string): Block[] {
  const whole = readFileSync(page, 'utf8');
  return [...whole.matchAll(FENCED)].map(({ 1: indent, 2: language, 3: text, index }) => ({
    language,
    text: text.replace(new RegExp(`^${indent}`, 'gm'), ''),
    before: whole.slice(0, index),
  }));
}

/** A page without its fenced blocks. */
export function proseOf(page: string): string {
  return readFileSync(page, 'utf8').replace(FENCED, '');
}

export function codeSpansIn(text: string): string[] {
  return [...text.matchAll(/(`+)(.+?)(?<!`)\1(?!`)/gs)].map(([, , span]) => span.replace(/\s+/g, ' ').trim());
}
