// Writes the tables of docs/plan.md, and docs/plan.schema.json, from the built schema. With --check it only compares.
import { readFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { formatSize, LIMITS } from '../dist/plan/limits.js';
import { planJsonSchema } from '../dist/plan/schema/document.js';
import { table, writeOrCheck } from './reference-pages.js';

const PAGE = 'docs/plan.md';
const SCHEMA = 'docs/plan.schema.json';
const MARKER = '<!-- The rest of this page is written by `npm run docs`. -->';
/** The sections in their order, each with the rules that concern several of its keys, and the page that explains it. */
const SECTIONS = {
  plan: 'A **unit** is one piece of work, such as a node or a chart version. A **hop** is the unit of a release. See [the gate](controls.md).',
  step: 'Give exactly one of `nodes`, `release`, `controlPlane`, `nodePool`, `run` and `wait`.',
  group: 'A group repeats its steps for each item of a list.',
  window: 'Give either `days`, `from` and `to`, or `cron` and `duration`. See [windows](windows.md).',
  freeze:
    'Give either `from` and `to`, or a [`calendar`](windows.md#calendars). A time with an offset, such as `Z`, ignores `timeZone`.',
  health: 'See [health](health.md).',
  check: 'Give exactly one of `prometheus`, `http`, `resource` and `command`. See [checks](checks.md).',
  nodes:
    'Give exactly one of `job`, `command` and `replace`. Without a Kubernetes version or a channel, `verify` is required, or is `ready` with `replace`. See [node steps](nodes.md) and [drains](drains.md).',
  replace: 'See [replacing nodes](replacing-nodes.md).',
  release:
    'See [releases](releases.md), [versions](versions.md), [the preflight](preflight.md), [hops through Git](gitops.md) and [following](following.md).',
  controlPlane:
    'Give exactly one of `command`, `job`, `eks` and `clusterApi`. See [control planes](control-planes.md) and [providers](providers.md).',
  nodePool:
    'Give exactly one of `command`, `job`, `eks` and `clusterApi`. See [managed pools](control-planes.md) and [providers](providers.md).',
  action: 'Give either `command` or `job`.',
  silence: 'See [silences](silences.md).',
  hook: 'Give either `command` or `job`. See [hooks](hooks.md).',
  when: 'Give either `command` or `job`. Exit code 0 means that the node [needs the upgrade](nodes.md#only-the-nodes-that-need-it), and 1 that it does not.',
  job: "A node's upgrade, hooks and `when` [run privileged on the node](nodes.md#upgrade-and-proof). Other Jobs are unprivileged. If the image of a node's upgrade or `prepare` has no tag or digest, it gets the step's version as its tag.",
  variable: 'Give `value` or `valueFrom`, but not both.',
  volume: 'A volume mounts a path of the node in a Job.',
  privateFeed: 'Use this for a [calendar](windows.md#calendars) whose URL is a secret.',
  source: 'A source holds [Helm values](releases.md#values) that stay out of Temporal.',
  destination: 'Give exactly one of `slack`, `mattermost` and `webhook`. See [notifications](notifications.md).',
  reference: 'Give either `env` or `secret`.',
  follow: 'See [following](following.md).',
};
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
  if (section) return `[${section}](#${section.toLowerCase()})`;
  if (form.enum) return form.enum.map((word) => `\`${word}\``).join(', ');
  if (form.type === 'array') return `list of ${typeOf(form.items)}`;
  return form.title ?? TYPE_NAMES[form.type];
}

/** A mapping that has no section of its own is listed under its key. */
function rowsOf(mapping, prefix = '') {
  return Object.entries(mapping.properties ?? {}).flatMap(([key, node]) => {
    if (!node.description) throw new Error(`${prefix}${key} needs .describe() in src/plan/schema.`);
    // A default that the schema does not hold is the last sentence of the description, which editors show whole.
    const [meaning, described = ''] = node.description.replaceAll('|', '\\|').split(' Default: ');
    const fallback =
      node.default === undefined || node.default === '' ? described.replace(/\.$/, '') : `\`${node.default}\``;
    const row = [`\`${prefix}${key}\``, typeOf(node), mapping.required?.includes(key) ? 'required' : fallback, meaning];
    const inner = formsOf(node).flatMap((form) =>
      form.items ? rowsOf(form.items, `${prefix}${key}[].`) : rowsOf(form, `${prefix}${key}.`),
    );
    return [row, ...inner];
  });
}

function section(name, mapping) {
  const heading = `### ${name[0].toUpperCase()}${name.slice(1)}`;
  const keys = table(['Key', 'Type', 'Default', 'Meaning'], rowsOf(mapping));
  return [heading, SECTIONS[name] ?? [], keys].flat().join('\n\n');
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

const names = [...new Set([...Object.keys(SECTIONS), ...Object.keys(schema.definitions)])];
const page = [
  (await readFile(PAGE, 'utf8')).split(MARKER)[0] + MARKER,
  '## Keys',
  ...names.map((name) => section(name, name === 'plan' ? schema : schema.definitions[name])),
  '## Limits',
  table(['What', 'At most'], limits),
].join('\n\n');

const json = await format(JSON.stringify(schema), { ...(await resolveConfig(SCHEMA)), filepath: SCHEMA });

await writeOrCheck({ [PAGE]: `${page}\n`, [SCHEMA]: json }, 'the schema');
