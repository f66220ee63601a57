import { few } from '../../protocol/text.js';
import { formatIssue, printable, type ValidationIssue } from '../validation.js';

/** Up to this many of a kind are all shown. */
const SHOWN_IN_FULL = 3;
const SUBJECT = /^([A-Z]\w+) (\S+): /;

export interface Note extends ValidationIssue {
  /** What it has in common with others of its kind, where its words do not show that. */
  topic?: string;
  /** What it is about, if its message does not begin with an object. */
  subject?: string;
}

/** One line for each note, in the order of their places. */
export function allWarnings(notes: readonly Note[]): string[] {
  return distinctNotes(notes).map(formatIssue);
}

/** Of a kind that has many, the first in full, and then a count with a few more names. */
export function groupedWarnings(notes: readonly Note[]): string[] {
  const groups = new Map<string, Note[]>();
  for (const note of distinctNotes(notes)) {
    const kind = note.topic ?? kindOf(note.message);
    groups.set(kind, [...(groups.get(kind) ?? []), note]);
  }
  return [...groups.values()].flatMap((group) => {
    if (group.length <= SHOWN_IN_FULL) return group.map(formatIssue);
    const [first = '', ...rest] = group.map(formatIssue);
    const names = new Set(
      group.slice(1).map(({ subject, message, file }) => subject ?? SUBJECT.exec(message)?.[2] ?? file ?? ''),
    );
    return [`${first}\n  ${rest.length} more like it: ${printable(few([...names], ', '))}`];
  });
}

export function byPlace(a: ValidationIssue, b: ValidationIssue): number {
  return (a.file ?? '').localeCompare(b.file ?? '', 'en') || (a.position?.line ?? 0) - (b.position?.line ?? 0);
}

function distinctNotes(notes: readonly Note[]): Note[] {
  return [...new Map(notes.toSorted(byPlace).map((note) => [formatIssue(note), note])).values()];
}

/** The message without its object, and without what is quoted or looks like a name, a path or a number. */
function kindOf(message: string): string {
  const words = message
    .replace(SUBJECT, '')
    .replace(/"[^"]*"/g, '')
    .split(' ');
  return words.filter((word) => !/[\d/]|\w-\w|\.ya?ml/.test(word)).join(' ');
}
