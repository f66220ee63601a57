import * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { LIMITS } from '../limits.js';
import type { Matcher, Silence } from '../model.js';
import { quote } from '../validation.js';
import { durationWithin, textField } from './fields.js';
import { credentials, url } from './names.js';
import { block, list } from './structure.js';

const MATCHER = /^([a-z_]\w*)\s*(=~|!~|!=|=)\s*(.*)$/is;

const matcher = textField('matcher', (text): Matcher => {
  const [, name, operator = '', written = ''] = MATCHER.exec(text.trim()) ?? [];
  const quoted = /^"((?:[^"\\]|\\.)*)"$/s.exec(written)?.[1];
  if (name === undefined || (quoted === undefined && /^[=~']|"/.test(written)))
    throw new UsageError(
      `${quote(text)} is not one matcher. Write it as for amtool: node="{{node}}", or job=~"kube-.*".`,
    );
  const value = quoted?.replace(/\\(["\\])/g, '$1') ?? written;
  return { name, value, isEqual: !operator.startsWith('!'), isRegex: operator.endsWith('~') };
});

/** Alertmanager refuses a silence that would match an alert with no labels. */
function selectsSomething({ value, isEqual, isRegex }: Matcher): boolean {
  return isEqual && value !== '' && !(isRegex && value === '.*');
}

const one = block(
  {
    url: url('http', 'https').describe("Alertmanager's address."),
    matchers: list(matcher, LIMITS.matchers).describe(
      'The matchers that an alert must all satisfy, such as `node="{{node}}"`.',
    ),
    lease: durationWithin(5000, 3_600_000).prefault('2m').describe('How long the silence lasts if the worker dies.'),
    credentials: credentials('`token`, or `username` and `password`'),
  },
  ({ valid, complain }) => {
    if (valid.matchers?.some(selectsSomething) === false)
      complain(
        'these would silence nearly every alert. Add one that requires a value, as team="platform".',
        'matchers',
      );
  },
)
  .meta({ id: 'silence' })
  .transform(({ lease, ...rest }): Silence => ({ ...rest, leaseMs: lease }));

export const silences = z.union([one, list(one, LIMITS.silences)]).transform((written) => [written].flat());
