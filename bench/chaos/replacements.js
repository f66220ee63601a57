// The referee's rules for `nodes.replace`. A pool that its provider rolls is not Tidegate's doing, and is left out.

/** `pools`: `{size, by}` for each pool that gets new machines. */
export function* replacements(events, { pools, maxUnavailable }) {
  for (const [pool, { size, by }] of Object.entries(pools).filter(([, { by }]) => by !== 'provider')) {
    yield* askedOnce(events, pool);
    yield* removals(events, pool, by === 'surge');
    yield* capacity(events, pool, size - maxUnavailable);
  }
}

/** Each event, with the pool's nodes and the round's version as they then are. */
function* withPool(events, pool) {
  const nodes = new Map();
  let version;
  for (const event of events) {
    if (event.type === 'round') version = event.kubelet;
    if (event.type === 'node' && event.pool === pool) nodes.set(event.name, event);
    if (event.type === 'node' && event.gone) nodes.delete(event.name);
    yield { event, nodes, version };
  }
}

/**
 * No machine is added or removed twice for one node. A later attempt may ask again: for a removal that failed, or for a
 * machine when no new node at the version has joined, other than those that stand for other nodes.
 */
function* askedOnce(events, pool) {
  const requests = new Map();
  for (const { event, nodes, version } of withPool(events, pool)) {
    const { at, type, edge, program, subject, code } = event;
    if (type === 'attempt' && (subject ?? pool) === pool) for (const it of requests.values()) it.isRetried = true;
    if (!['add', 'remove'].includes(program) || !subject.startsWith(`${pool}-`)) continue;
    const key = `${program} ${subject}`;
    const earlier = requests.get(key);
    if (edge === 'end') {
      earlier.hasFailed = code !== 0;
      continue;
    }
    requests.set(key, {});
    if (!earlier) continue;
    const isServed = [...nodes.values()].some(
      (it) => it.version === version && [undefined, nodes.get(subject)?.uid].includes(it.replaces),
    );
    if (!earlier.isRetried || (program === 'add' ? isServed : !earlier.hasFailed))
      yield { at, rule: 'machine once', message: `${program} ran twice for ${subject}` };
  }
}

/** A machine goes only once its node is drained and, with a surge, once a new node is Ready for each that has gone. */
function* removals(events, pool, hasSurge) {
  const [pods, removed] = [new Map(), new Set()];
  for (const { event, nodes, version } of withPool(events, pool)) {
    const { at, type, node } = event;
    if (type === 'round') removed.clear();
    if (type === 'pod') pods.set(event.name, event);
    if (type !== 'machine' || event.event !== 'remove' || !nodes.has(node)) continue;
    removed.add(node);
    if (!nodes.get(node).cordoned || [...pods.values()].some((pod) => pod.node === node && !pod.gone))
      yield { at, rule: 'drained', message: `${node} was removed before it was drained` };
    if (hasSurge && [...nodes.values()].filter((it) => it.ready && it.version === version).length < removed.size)
      yield { at, rule: 'surge', message: `${node} was removed before its new node was Ready` };
  }
}

/** The pool never has fewer nodes in service than `least`. Somebody else's cordon is for the budget's rule. */
function* capacity(events, pool, least) {
  let before = 0;
  for (const { event, nodes } of withPool(events, pool)) {
    const { length } = [...nodes.values()].filter((it) => it.ready && (!it.cordoned || it.byHand));
    if (length < before && length < least)
      yield { at: event.at, rule: 'capacity', message: `the pool ${pool} fell to ${length} nodes in service` };
    before = length;
  }
}
