import { styleText } from 'node:util';

const isColourful = process.stdout.isTTY && process.env.TERM !== 'dumb' && !process.env.NO_COLOR;

function paint(style: 'bold' | 'cyan' | 'dim', text: string): string {
  return isColourful ? styleText(style, text, { validateStream: false }) : text;
}

export function heading(text: string): void {
  console.log(`\n${paint('bold', text)}`);
}

export function say(...lines: string[]): void {
  console.log(lines.join('\n'));
}

export function quote(text: string): void {
  say(
    ...text
      .trimEnd()
      .split('\n')
      .map((line) => paint('dim', `  ${line}`)),
  );
}

/** A command as a person would type it, and what it printed. */
export function transcript(argv: string[], output?: string): string {
  const typed = argv.map((word) => (word.includes(' ') ? `'${word}'` : word)).join(' ');
  return [paint('cyan', `$ ${typed}`), ...(output ? [output] : [])].join('\n');
}
