// The cluster's contents and the plans. Each round takes every node one patch further, and each release two versions.
export const NAMESPACE = 'chaos';
export const POOLS = { db: ['db-1', 'db-2', 'db-3'], web: ['web-1', 'web-2', 'web-3'] };
export const NODES = Object.values(POOLS).flat();
export const RELEASES = ['shop', 'cart'];
export const SECRET = 'canary-7f3a9c51e2';
/** The workers impersonate this user, so that a webhook or a loss of rights strikes them alone. */
export const WORKERS_USER = 'tidegate';
export const MAX_UNAVAILABLE = 2;
export const REPLICAS = 3;

/** A window opens every so many minutes, and stays open for so many seconds. */
export const WINDOWS = {
  alpha: { minutes: 1, seconds: 53 },
  beta: { minutes: 2, seconds: 112 },
  rival: { minutes: 1, seconds: 55 },
};
export const PLANS = Object.keys(WINDOWS);
export const STEPS = { alpha: ['shop', 'db'], beta: ['web', 'cart'] };

export function targetsOf(round, sandbox) {
  const [, minor, patch] = /^(v\d+\.\d+)\.(\d+)/.exec(sandbox.versions.nodes);
  return { kubelet: `${minor}.${Number(patch) + round}`, charts: [`1.${2 * round - 1}.0`, `1.${2 * round}.0`] };
}

/** Each plan has a kubeconfig context of its own, by which the referee knows whose request or helm it sees. */
export function planOf(name, stepNames, { sandbox, targets, settings }) {
  const witnessed = (label, ...argv) => ['witness', label, ...argv];
  const nodes = (pool, upgrade) => ({
    selector: `pool=${pool}`,
    version: targets.kubelet,
    concurrency: settings.maxUnavailable ?? MAX_UNAVAILABLE,
    drain: { timeout: '40s' },
    timeout: '20s',
    ...upgrade,
  });
  const release = (chart) => ({
    name: chart,
    namespace: NAMESPACE,
    repository: sandbox.charts.url,
    chart,
    version: targets.charts.at(-1),
    timeout: '20s',
    valuesFrom: [{ kind: 'Secret', name: 'values' }],
    ...settings.release,
  });
  const steps = {
    db: { nodes: nodes('db', { job: { image: 'sandbox/upgrade' } }) },
    web: {
      before: { command: witnessed(`before ${name} {{node}}`, 'true') },
      nodes: nodes('web', { command: witnessed(`command ${name} {{node}}`, ...sandbox.command('upgrade')) }),
    },
    shop: { before: { command: witnessed(`before ${name} shop`, 'true') }, release: release('shop') },
    cart: { release: { ...release('cart'), test: true } },
  };
  const { minutes, seconds } = WINDOWS[name];
  const spec = {
    context: name,
    windows: [{ cron: `*/${minutes} * * * *`, duration: `${seconds}s` }],
    health: { stableFor: '0s', timeout: '60s', ...settings.health },
    steps: stepNames.map((step) => ({ name: step, ...steps[step] })),
  };
  return { apiVersion: 'tidegate/v1', kind: 'UpgradePlan', metadata: { name }, spec };
}
