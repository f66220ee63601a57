import { MAX_OBSTACLES, type Obstacle, type ReasonKind } from '../../protocol/reasons.js';

export function unhealthy(subject: string, message: string): Obstacle {
  return { kind: 'health', key: `health:${subject}`, message };
}

/** An override of the obstacle that sums up the rest passes the rest, whichever they are. */
export function isWaived({ kind, key }: Pick<Obstacle, 'kind' | 'key'>, waived: readonly string[]): boolean {
  return kind !== 'lock' && (waived.includes(key) || waived.includes(restKey(kind)));
}

export function unwaived<T extends Obstacle>(obstacles: readonly T[], waived: readonly string[]): T[] {
  return obstacles.filter((obstacle) => !isWaived(obstacle, waived));
}

/** One obstacle for each subject, in a steady order, and few enough to cross Temporal. */
export function condensed(obstacles: readonly Obstacle[]): Obstacle[] {
  const unique = [...new Map(obstacles.toReversed().map((each) => [each.key, each])).values()];
  const sorted = unique.sort((a, b) => a.key.localeCompare(b.key));
  if (sorted.length <= MAX_OBSTACLES) return sorted;
  const kinds = [...new Set(sorted.map(({ kind }) => kind))];
  const room = Math.floor(MAX_OBSTACLES / kinds.length);
  return kinds.flatMap((kind) => {
    const ofKind = sorted.filter((each) => each.kind === kind);
    if (ofKind.length <= room) return ofKind;
    return [
      ...ofKind.slice(0, room - 1),
      { kind, key: restKey(kind), message: `and ${ofKind.length - room + 1} more` },
    ];
  });
}

export function describeObstacles(obstacles: readonly Obstacle[]): string {
  return condensed(obstacles)
    .map(({ message }) => message)
    .join('; ');
}

function restKey(kind: ReasonKind): string {
  return `${kind}:more`;
}
