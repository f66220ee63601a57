import { UsageError } from '../../protocol/errors.js';
import type { Accepted } from '../model.js';
import { quote } from '../validation.js';
import { didYouMean, nearest } from '../suggest.js';
import { type Field, textField } from './fields.js';
import { optionalList } from './structure.js';

/** The kinds that charts most often hold, each with kubectl's short name for it. Any other is written in the singular. */
const KINDS = {
  CustomResourceDefinition: 'crd',
  StatefulSet: 'sts',
  PersistentVolumeClaim: 'pvc',
  PersistentVolume: 'pv',
  Namespace: 'ns',
  Deployment: 'deploy',
  DaemonSet: 'ds',
  Job: 'job',
  Service: 'svc',
  ConfigMap: 'cm',
  Secret: 'secret',
  StorageClass: 'sc',
};

/** An object of a release, as `accept` and `recreate` name it. */
export const releaseObject = textField('object', (value) => {
  const [written = '', ...names] = value.toLowerCase().split('/');
  const isNamed = names.length > 0 && names.length <= 2 && names.every((name) => /^[a-z0-9][-\w.:]{0,252}$/.test(name));
  const word = written.replace(/\..*/, '');
  if (!isNamed || !/^[a-z][a-z0-9]*$/.test(word))
    throw new UsageError(`${quote(value)} does not name an object. Write KIND/NAME, as in StatefulSet/old-db.`);
  const spellingsOf = ([long, short]: [string, string]): string[] =>
    [long.toLowerCase(), short].flatMap((name) => [name, `${name}s`, `${name}es`]);
  const [kind] = Object.entries(KINDS).find((known) => spellingsOf(known).includes(word)) ?? [];
  // Any other kind may be an operator's, so only a slip of about the same length is taken for a mistake.
  const alike = Object.keys(KINDS).filter(({ length }) => length > 8 && Math.abs(length - word.length) < 2);
  const meant = kind === undefined && nearest(word, alike);
  if (meant) throw new UsageError(`${quote(value)} is of no known kind. ${didYouMean(meant)}`);
  return [kind?.toLowerCase() ?? word, ...names].join('/');
});

/** What the preflight of a control plane, a pool or nodes may be told to accept. */
export function acceptedHazards(description: string): Field<Accepted | undefined> {
  const entry = releaseObject.refine(
    (written) => /^(release|persistentvolumeclaim)\/[^/]+\/[^/]+$/.test(String(written)),
    'this names nothing that can be accepted. Write Release/NAMESPACE/NAME or PersistentVolumeClaim/NAMESPACE/NAME.',
  );
  return optionalList(entry).describe(description);
}
