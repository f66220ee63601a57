export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

export function range(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)].map((value) => Number(value.toPrecision(3)));
  return least === most ? `${least}` : `${least} to ${most}`;
}

export async function secondsOf(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** Runs every side once a round, in an order that flips, so that neither always has the warmer machine. */
export async function sideBySide(rounds, sides) {
  const names = Object.keys(sides);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 ? names.toReversed() : names) results[name].push(await sides[name](round));
  }
  return results;
}

/** The median of the pairs' own ratios. */
export function ratio(what, values, yardsticks, { atMost, unit = 's' }) {
  const ratios = values.map((value, pair) => value / yardsticks[pair]);
  const sides = `${range(values)} against ${range(yardsticks)} ${unit}`;
  return { what, value: median(ratios), unit: '×', atMost, detail: `${sides}; pairs: ${ratios.length}` };
}

/** As in `patch nodes 5, get nodes 4`. */
export function largestFirst(amounts, per = 1) {
  return Object.entries(amounts)
    .filter(([, amount]) => amount / per >= 0.05)
    .sort(([, a], [, b]) => b - a)
    .map(([name, amount]) => `${name} ${Number((amount / per).toFixed(1))}`)
    .join(', ');
}
