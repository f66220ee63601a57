import { UsageError } from '../../protocol/errors.js';
import { quote } from '../validation.js';
import { didYouMean, nearest } from '../suggest.js';
import { textField } from './fields.js';

/** The kinds whose deletion loses data, each with kubectl's short name for it. */
const KINDS = {
  CustomResourceDefinition: 'crd',
  StatefulSet: 'sts',
  PersistentVolumeClaim: 'pvc',
  PersistentVolume: 'pv',
  Namespace: 'ns',
};

export const acceptedObject = textField('object', (value) => {
  const [written = '', ...names] = value.trim().toLowerCase().split('/');
  if (names.length < 1 || names.length > 2 || !names.every((name) => /^[a-z0-9][-a-z0-9.]{0,252}$/.test(name))) {
    throw new UsageError(`${quote(value)} does not name an object. Write KIND/NAME, as in StatefulSet/old-db.`);
  }
  const word = written.replace(/\..*/, '').replace(/(?<=...)s$/, '');
  const [kind] = Object.entries(KINDS).find(([long, short]) => [long.toLowerCase(), short].includes(word)) ?? [];
  if (kind !== undefined) return [kind.toLowerCase(), ...names].join('/');
  const meant = nearest(value.split('/')[0] ?? '', Object.keys(KINDS));
  const remedy = meant ? didYouMean(meant) : `Name one of: ${Object.keys(KINDS).join(', ')}.`;
  throw new UsageError(`${quote(value)} is of no kind whose deletion stops a step. ${remedy}`);
});
