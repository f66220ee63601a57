import { createHash } from 'node:crypto';

/** Numbers that depend only on the name, so that each fault's choices are the same whatever happened before it. */
export function randomFor(name) {
  let drawn = 0;
  const next = () => createHash('sha256').update(`${name}/${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    chance: (probability) => next() < probability,
    between: (least, most) => least + next() * (most - least),
    pick: (items) => items[Math.floor(next() * items.length)],
  };
}
