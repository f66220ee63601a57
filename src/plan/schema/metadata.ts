import * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { FLEET_LABELS, REVISION_ANNOTATION } from '../../protocol/fleet.js';
import { isLabelKey, isLabelValue, type Labels } from '../../protocol/selector.js';
import { LIMITS } from '../limits.js';
import { quote } from '../validation.js';
import { type Field, field, readText } from './fields.js';
import { planName } from './names.js';
import { block } from './structure.js';

export interface Metadata {
  name: string;
  labels?: Labels;
  annotations?: Record<string, string>;
}

/** A fleet adds these to its plans, so they do not count against the limit. */
const OURS: string[] = [...Object.values(FLEET_LABELS), REVISION_ANNOTATION];

const TEXT = { title: 'text', type: ['string', 'number', 'boolean'] satisfies z.core.JSONSchema.JSONSchema['type'] };

const labelValue = field(TEXT, (value) => {
  const text = readText(value);
  if (isLabelValue(text)) return text;
  throw new UsageError(
    `${quote(text)} is not a label value. Use up to 63 letters, digits, "-", "_" and ".", or make it an annotation.`,
  );
});

const annotationValue = field(TEXT, (value) => {
  const text = readText(value);
  if (text.length <= LIMITS.annotationLength) return text;
  throw new UsageError(`this is over ${LIMITS.annotationLength} characters. Shorten it.`);
});

/** An empty mapping reads as none, so that it leaves the document's digest alone. */
function keyed(value: Field<string>): Field<Record<string, string> | undefined> {
  return z
    .record(z.string().refine(isLabelKey), value)
    .refine(
      (all) => Object.keys(all).filter((key) => !OURS.includes(key)).length <= LIMITS.labels,
      `this has more than ${LIMITS.labels} keys. Use fewer.`,
    )
    .nullish()
    .transform((all) => (all && Object.keys(all).length > 0 ? all : undefined));
}

export const labels = keyed(labelValue);

export function metadataOf(what: 'plan' | 'fleet'): Field<Metadata> {
  return block({
    name: planName.describe(`Names the ${what} in every command, and its workflow \`${what}/NAME\`.`),
    labels: labels.describe('Labels that `-l` selects in `status`, `suspend` and `resume`.'),
    annotations: keyed(annotationValue).describe('Free text for status and the report, such as a ticket number.'),
  }).describe(`Identifies the ${what}.`);
}
