import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { BadInput } from '../protocol/errors.js';
import { CHANGES, PERSON_REMEDY, readPerson, type ChatConfig } from '../protocol/grants.js';
import { LIMITS } from './limits.js';
import { InvalidDocument, quote, type Mistake } from './validation.js';
import { check } from './schema/check.js';
import { choice, matching, text, textField } from './schema/fields.js';
import { block, list, optionalList } from './schema/structure.js';
import { parseYaml } from './yaml/parse.js';
import { readTextFile } from './yaml/text.js';

const person = textField('id', (written) => {
  if (written.toLowerCase() === 'anyone') return '*';
  const id = /^(slack|mattermost|api):\*$/i.test(written) ? written.toLowerCase() : readPerson(written);
  if (id !== undefined) return id;
  throw new BadInput(`${quote(written)} is neither an id nor "anyone". ${PERSON_REMEDY}`);
});

const pattern = matching('plan name', /^[-a-z0-9.]*\*?[-a-z0-9.]*$/, 'Give a name, with at most one * for any text.');

const config = block({
  plansFolder: text.optional(),
  grants: optionalList(
    block({ who: list(person), verbs: list(choice(...CHANGES)), plans: list(pattern).default(['*']) }),
  ),
});

/** Reads the file of `tidegate chatops --config`. Throws InvalidDocument with the place of every mistake. */
export async function loadChatConfig(path: string): Promise<ChatConfig> {
  const { documents, flaws } = parseYaml(await readTextFile(path, LIMITS.fileBytes), () => 'lossless');
  const [document, second] = documents;
  if (!document) return { grants: [] };
  const mistakes: Mistake[] = [];
  const read = check(config, document.value, [], mistakes);
  const plansFolder = read?.plansFolder && resolve(dirname(path), read.plansFolder);
  if (plansFolder && !(await stat(plansFolder).catch(() => undefined))?.isDirectory()) {
    mistakes.push({
      path: ['plansFolder'],
      message: `${plansFolder} is not a folder. Create it, or correct the path.`,
    });
  }
  const all = [...flaws, ...mistakes.map(document.locate)];
  if (second) all.push(second.locate({ path: [], message: 'a second YAML document begins here. Join the two.' }));
  if (!read || all.length > 0) throw new InvalidDocument(all);
  return { plansFolder, grants: read.grants ?? [] };
}
