// What the generators of the reference pages share.
import { readFile, writeFile } from 'node:fs/promises';

export function table(head, rows) {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** With --check it only compares. */
export async function writeOrCheck(files, source) {
  for (const [file, text] of Object.entries(files)) {
    if (!process.argv.includes('--check')) await writeFile(file, text);
    else if (text !== (await readFile(file, 'utf8'))) {
      console.error(`${file} is out of step with ${source}. Run "npm run docs".`);
      process.exitCode = 1;
    }
  }
}
