// Writes the tables of docs/plan.md, and docs/plan.schema.json, from the built schema. With --check it only compares.
import { readFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { formatSize, LIMITS } from '../dist/plan/limits.js';
import { planJsonSchema } from '../dist/plan/schema/document.js';
import { table, writeOrCheck } from './reference-pages.js';

const PAGE = 'docs/plan.md';
const SCHEMA = 'docs/plan.schema.json';
const MARKER = '<!-- The rest of this page is written by `npm run docs`. -->';
const SECTIONS = [
  'step',
  'group',
  'window',
  'freeze',
  'health',
  'check',
  'nodes',
  'replace',
  'release',
  'controlPlane',
  'nodePool',
  'action',
  'silence',
  'hook',
  'job',
  'variable',
  'volume',
];
const TYPE_NAMES = { object: 'mapping', boolean: 'true or false', integer: 'number' };

const schema = planJsonSchema();

function formsOf(node) {
  return (node.anyOf ?? node.allOf)?.flatMap(formsOf) ?? (node.type === 'null' ? [] : [node]);
}

function typeOf(node) {
  return formsOf(node).map(typeOfForm).join(' or ');
}

function typeOfForm(form) {
  const section = form.$ref?.split('/').at(-1);
  if (section) return `[${section}](#${section})`;
  if (form.enum) return form.enum.map((word) => `\`${word}\``).join(', ');
  if (form.type === 'array') return `list of ${typeOf(form.items)}`;
  return form.title ?? TYPE_NAMES[form.type];
}

/** A mapping that has no section of its own is listed under its key. */
function rowsOf(mapping, prefix = '') {
  return Object.entries(mapping.properties ?? {}).flatMap(([key, node]) => {
    if (!node.description) throw new Error(`${prefix}${key} needs .describe() in src/plan/schema.`);
    const fallback = node.default === undefined || node.default === '' ? '' : `\`${node.default}\``;
    const row = [
      `\`${prefix}${key}\``,
      typeOf(node),
      mapping.required?.includes(key) ? 'required' : fallback,
      node.description,
    ];
    const inner = formsOf(node).flatMap((form) =>
      form.items ? rowsOf(form.items, `${prefix}${key}[].`) : rowsOf(form, `${prefix}${key}.`),
    );
    return [row, ...inner];
  });
}

function section(name, mapping) {
  return `### ${name[0].toUpperCase()}${name.slice(1)}\n\n${table(['Key', 'Type', 'Default', 'Meaning'], rowsOf(mapping))}`;
}

const limits = [
  ['A file', formatSize(LIMITS.fileBytes)],
  ["The plan as JSON, with groups unrolled and each step's windows and health", formatSize(LIMITS.planBytes)],
  ['Steps, with groups unrolled', LIMITS.steps],
  ['Windows in one list', LIMITS.windows],
  ['Freezes', LIMITS.freezes],
  ['[Calendars](windows.md#limits) among them', LIMITS.calendars],
  ['Checks in one list', LIMITS.checks],
  ['Hooks in one list', LIMITS.hooks],
  ['Entries in any other list, outside `values`', LIMITS.listEntries],
  ['Characters in one value, outside `values`', LIMITS.textLength],
  ['Levels of nesting', LIMITS.nesting],
  ['YAML aliases', LIMITS.aliases],
  ['YAML values, with aliases expanded', LIMITS.yamlValues],
  ['Errors shown', LIMITS.errorsShown],
  ['Files in one `tidegate import`', LIMITS.repositoryFiles],
];

const names = [...new Set([...SECTIONS, ...Object.keys(schema.definitions)])];
const page = [
  (await readFile(PAGE, 'utf8')).split(MARKER)[0] + MARKER,
  '## Keys',
  section('plan', schema),
  ...names.map((name) => section(name, schema.definitions[name])),
  '## Limits',
  table(['What', 'At most'], limits),
].join('\n\n');

const json = await format(JSON.stringify(schema), { ...(await resolveConfig(SCHEMA)), filepath: SCHEMA });

await writeOrCheck({ [PAGE]: `${page}\n`, [SCHEMA]: json }, 'the schema');
