import { formatRelative } from '../../protocol/times.js';
import { type Condition, CONDITION_TYPES, describeCondition } from '../../protocol/follow.js';
import type { StepStatus } from '../../protocol/status.js';
import { visible } from '../../protocol/text.js';
import type { Colour, Style } from './style.js';
import { tableLines } from './table.js';

/** A row for each followed release, then whatever needs explaining. */
export function conditionLines(steps: StepStatus[], { paint }: Style, now: number): string[] {
  const rows = steps.flatMap(({ name, version = '-', conditions, checksum = '-', lastDriftCheck }) => {
    if (!conditions) return [];
    const states = conditions.map((condition) => paint(colourOf(condition), condition.status));
    const checked = lastDriftCheck === undefined ? 'never' : formatRelative(lastDriftCheck, now);
    return [[visible(name), visible(version), ...states, checksum, checked]];
  });
  const heading = ['Step', 'Version', ...CONDITION_TYPES, 'Checksum', 'Last drift check'].map((it) => paint('dim', it));
  const table = rows.length > 0 ? tableLines([heading, ...rows]) : [];
  const explained = steps.flatMap(explanationsOf).map(visible);
  return [...table, ...(table.length > 0 && explained.length > 0 ? [''] : []), ...explained];
}

/** The same as lines that stay the same while nothing changes. */
export function conditionFacts(step: StepStatus): string[] {
  const { name, conditions, checksum } = step;
  const states = conditions?.map(({ type, status }) => `${type}=${status}`).join(' ');
  const summary = states === undefined ? [] : [`${name}: ${states}${checksum ? `, checksum ${checksum}` : ''}`];
  return [...summary, ...explanationsOf(step)];
}

function explanationsOf({ name, conditions = [], remark }: StepStatus): string[] {
  const isNotable = (condition: Condition, index: number): boolean =>
    condition.reason === 'ForeignRevision' ||
    (colourOf(condition) !== 'green' &&
      condition.reason !== 'Disabled' &&
      conditions.findIndex(({ message }) => message === condition.message) === index);
  const lines = [...conditions.filter(isNotable).map(describeCondition), ...(remark === undefined ? [] : [remark])];
  return lines.map((line) => `${name}: ${line}`);
}

function colourOf({ type, status }: Condition): Colour {
  if (status === 'Unknown') return 'dim';
  if (type === 'Drifted') return status === 'True' ? 'yellow' : 'green';
  return status === 'True' ? 'green' : 'red';
}
