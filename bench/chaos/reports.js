// Compares a finished run's status with the cluster as the timeline has it. Faults and other plans change the cluster
// too, so a statement holds if it was true at some moment when the run could have observed it.

/** For each kind of step that has a version: what the cluster runs, and whether the step is done there. */
const KINDS = {
  nodes: [kubeletsOf, isPoolDone],
  nodePool: [kubeletsOf, isPoolDone],
  release: [chartOf, isReleaseDone],
  controlPlane: [({ server }) => server, ({ server }, { target }) => server === target],
};

/** `lagMs`: by how much the run's watches, or the observer's, may trail the cluster. */
export function* untruthsIn(report, events, lagMs, pools) {
  const { plan, from, abortedAt, to, run, remarks, steps } = report;
  for (const step of steps) {
    const { subject, kind, state, target, after, hasCaveat } = step;
    if (!KINDS[kind]) {
      const isProof = (it) =>
        it.plan === plan && it.subject === subject && it.code === 0 && from < it.at && it.at < to + lagMs;
      if (state === 'Done' && !hasCaveat && !events.some(isProof))
        yield `${subject} is Done, and its command had not succeeded`;
      continue;
    }
    const states = statesBetween(events, (state === 'Aborted' ? abortedAt : from) - lagMs, to + lagMs);
    const [versionsIn, isDone] = KINDS[kind];
    if (after !== undefined && !states.some((cluster) => versionsIn(cluster, subject) === inOrder(after)))
      yield `${subject} was not at ${after}`;
    if (state === 'Done' && !hasCaveat && !(after === target && states.some((cluster) => isDone(cluster, step, pools))))
      yield `${subject} is Done with no caveat, and was not at ${target} (reported: ${after})`;
  }
  const [atEnd, ...later] = statesBetween(events, to, to + lagMs);
  const isLeft = (node) => node.cordoned && !node.gone && !node.byHand && node.ticket?.startsWith(run);
  for (const { name } of run === undefined ? [] : [...atEnd.nodes.values()].filter(isLeft)) {
    if (later.every(({ nodes }) => isLeft(nodes.get(name))) && !remarks.some((remark) => remark.includes(name)))
      yield `it left ${name} cordoned, and does not say so`;
  }
}

/** The cluster as it was at `from`, and after each change until `to`. */
function statesBetween(events, from, to) {
  const [nodes, deployed, states] = [new Map(), new Map(), []];
  let server;
  const keep = () => states.push({ nodes: new Map(nodes), deployed: new Map(deployed), server });
  for (const event of events.filter(({ at, type }) => at <= to && ['node', 'revision', 'server'].includes(type))) {
    if (event.at > from) keep();
    if (event.type === 'node') nodes.set(event.name, event);
    else if (event.type === 'server') server = event.version;
    else if (event.status === 'deployed' && !(deployed.get(event.release)?.number > event.number))
      deployed.set(event.release, event);
  }
  keep();
  return states;
}

function inOrder(versions) {
  return versions.split(', ').sort().join(', ');
}

/** As a status has them: `v1.33.5`, or `v1.33.4 on 1, v1.33.5 on 2`. */
function kubeletsOf({ nodes }, pool) {
  const versions = [...nodes.values()].filter((node) => node.pool === pool && !node.gone).map(({ version }) => version);
  const distinct = [...new Set(versions)];
  const counted = distinct.map((version) => `${version} on ${versions.filter((it) => it === version).length}`);
  return inOrder((distinct.length > 1 ? counted : distinct).join(', '));
}

function isPoolDone({ nodes }, { subject, target, done }, pools) {
  const pool = [...nodes.values()].filter((node) => node.pool === subject);
  const isLost = (node) => node.gone && node.isUpgrading && !node.isVerified;
  const present = pool.filter(({ gone }) => !gone);
  const isWhole = pools[subject]
    ? present.length === pools[subject].size
    : !pool.some(isLost) && present.length >= done;
  return isWhole && present.every(({ version }) => version === target);
}

function chartOf({ deployed }, release) {
  return deployed.get(release)?.version;
}

function isReleaseDone(cluster, { subject, target }) {
  return chartOf(cluster, subject) === target;
}
