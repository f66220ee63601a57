// Writes the commands of docs/cli.md from the built CLI. With --check it only compares.
import { readFile } from 'node:fs/promises';
import { createProgram } from '../dist/cli/program.js';
import { table, writeOrCheck } from './reference-pages.js';

const PAGE = 'docs/cli.md';
const MARKER = '<!-- The rest of this page is written by `npm run docs`. -->';

const cell = (text) => text.replace(/[|<]/g, '\\$&');
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const nameOf = (command) => (command.parent?.parent ? `${nameOf(command.parent)} ` : '') + command.name();
const leavesOf = (command) => (command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]);

/** What `--help` adds below the options. */
function epilogueOf(command) {
  let text = '';
  command.emit('afterHelp', { command, write: (more) => (text += more) });
  return text.trim();
}

function section(command) {
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments.map((one) => [`\`${one.name()}\``, cell(help.argumentDescription(one))]),
    ...command.options
      .filter(({ hidden }) => !hidden)
      .map((one) => [`\`${one.flags}\``, cell(help.optionDescription(one))]),
  ].filter(([, meaning]) => meaning !== '');
  const epilogue = epilogueOf(command);
  return [
    `### ${nameOf(command)}`,
    `\`${help.commandUsage(command)}\``,
    cell(sentence(command.description())),
    rows.length > 0 && table(['Argument or option', 'Meaning'], rows),
    epilogue && `\`\`\`text\n${epilogue}\n\`\`\``,
  ].filter(Boolean);
}

const program = createProgram();
const groups = [...new Set(program.commands.map((command) => command.helpGroup()))].map((title) => ({
  title: title.replace(/:$/, ''),
  commands: program.commands.filter((command) => command.helpGroup() === title).flatMap(leavesOf),
}));
const link = (command) => `[${nameOf(command)}](#${nameOf(command).replaceAll(' ', '-')})`;

const page = [
  (await readFile(PAGE, 'utf8')).split(MARKER)[0] + MARKER,
  '## Commands',
  groups.map(({ title, commands }) => `- ${title}: ${commands.map(link).join(', ')}`).join('\n'),
  ...groups.flatMap(({ title, commands }) => [`## ${title}`, ...commands.flatMap(section)]),
].join('\n\n');

await writeOrCheck({ [PAGE]: `${page}\n` }, 'the CLI');
