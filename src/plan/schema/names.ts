import { UsageError } from '../../protocol/errors.js';
import { quote } from '../validation.js';
import type { ObjectRef } from '../model.js';
import { formatSelector, parseSelector } from '../../protocol/selector.js';
import { listOf } from '../suggest.js';
import { parseRange } from '../version-range.js';
import { choice, type Field, field, matching, readText, textField } from './fields.js';
import { block, either, list } from './structure.js';
import { isMapping } from '../json.js';

const ENDS = 'and begin and end with a letter or digit.';

export const NAMESPACE = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const OBJECT_NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;
export const KUBERNETES_VERSION = /^v?1\.\d+(\.\d+([-+].+)?)?$/;
export const BARE_MINOR = /^v?1\.\d+$/;
export const PLAN_NAME = /^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$/;

export const planName = matching('name', PLAN_NAME, `Use up to 63 lower-case letters, digits, "-" and ".", ${ENDS}`);
export const stepName = matching(
  'name',
  /^[a-z0-9]([-\w.+]{0,61}[a-z0-9])?$/i,
  `Use up to 63 letters, digits, "-", "_", "+" and ".", ${ENDS}`,
);
export const namespace = matching('namespace', NAMESPACE, `Use up to 63 lower-case letters, digits and "-", ${ENDS}`);
export const objectName = matching('name', OBJECT_NAME, `Use lower-case letters, digits, "-" and ".", ${ENDS}`);

export const context = matching('context', /^\P{C}{1,253}$/u, 'Give the name of a kubeconfig context.');

export const taskQueue = matching(
  'task queue',
  /^[^\p{C}\s]{1,200}$/u,
  'Give the name that its workers have as --task-queue.',
);

export const selector = field({ title: 'selector', type: 'string' }, (value) => {
  if (isMapping(value))
    throw new UsageError('a selector is text, as for kubectl -l. Write it as "pool=web,zone in (a,b)".');
  return formatSelector(parseSelector(readText(value)));
});

/** A version, or a range of them. JSON from elsewhere may hold a number, which has already lost its trailing zeros. */
export function versionField<T>(title: string, read: (text: string) => T): Field<T> {
  return field({ title, type: ['string', 'number'] }, (value) => {
    if (typeof value === 'number') {
      throw new UsageError(`${value} is a number, so its spelling is lost (1.10 becomes 1.1). Put it in quotes.`);
    }
    const text = readText(value).trim();
    if (text === '') throw new UsageError('this is empty. Give it a value.');
    return read(text);
  });
}

export const versionRange = versionField('range', (value) => {
  parseRange(value);
  return value;
});

export function url(...schemes: string[]): Field<string> {
  const remedy = `Begin it with ${listOf(
    schemes.map((scheme) => `${scheme}://`),
    'or',
  )}.`;
  return textField('URL', (text) => {
    // Judged on the text, and before anything quotes it: a password may also keep it from parsing.
    if (/^([a-z][\w+.-]*:\/\/)?([^/?#]*@|[^/?#:[]*:(?!\/\/|\d+([/?#]|$)).*@)/i.test(text)) {
      throw new UsageError(
        'this URL holds a user name or password, and the plan is stored in Temporal. Keep them in a Secret, and name it in credentials.',
      );
    }
    const scheme = /^([a-z]+):\/\/[^/]/i.exec(text)?.[1]?.toLowerCase();
    if (scheme === undefined || !schemes.includes(scheme))
      throw new UsageError(`${quote(text)} is not a URL of that kind. ${remedy}`);
    if (/[\s\p{C}]/u.test(text) || !URL.canParse(text)) {
      throw new UsageError(`${quote(text)} is not a valid URL. Check its host and port, and write a space as %20.`);
    }
    return scheme + text.slice(scheme.length);
  });
}

export function objectRef(complaint: (text: string) => string): Field<ObjectRef> {
  return textField('namespace/name', (text) => {
    const [namespace = '', name = '', ...more] = text.split('/');
    if (NAMESPACE.test(namespace) && OBJECT_NAME.test(name) && more.length === 0) return { namespace, name };
    throw new UsageError(`${complaint(text)}. Write it as namespace/name.`);
  });
}

export const secretRef = objectRef(() => 'this does not name a Secret');

export function credentials(keys: string): Field<ObjectRef | undefined> {
  return block({ secret: secretRef.describe(`A Secret with ${keys}, and optionally \`ca.crt\`.`) })
    .transform(({ secret }) => secret)
    .optional()
    .describe('Where the worker finds the credentials.');
}

export const chartName = matching(
  'chart name',
  /^\w[\w.+-]{0,249}$/,
  'Give the name alone: everything before it belongs in repository.',
);

export const hopPath = either(
  choice('every-version', 'every-minor', 'every-major', 'direct'),
  list(versionRange).min(1, 'this lists no stop. Name one, or use "path: direct".'),
);
