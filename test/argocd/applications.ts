export const CHART = { repoURL: 'https://charts.example.com', chart: 'shop', targetRevision: '1.0.0' };

/** An Application as Argo CD leaves it after a sync. */
export function applicationAt(version: string, name = 'shop') {
  const synced = () => ({ source: { ...CHART, targetRevision: version }, revision: version });
  const finishedAt = '2026-01-01T00:00:05Z';
  return {
    metadata: { name, namespace: 'argocd', uid: name },
    spec: { source: synced().source, destination: { server: 'https://kubernetes.default.svc', namespace: name } },
    status: {
      sync: { status: 'Synced', revision: version, comparedTo: { source: synced().source } },
      health: { status: 'Healthy' },
      history: [{ id: 0, ...synced() }],
      operationState: { phase: 'Succeeded', finishedAt, operation: { sync: {} }, syncResult: synced() },
      reconciledAt: finishedAt,
    },
  };
}

/** A copy with these values, by their paths with dots. */
export function edited(object, changes: Record<string, unknown>) {
  const copy = JSON.parse(JSON.stringify(object));
  for (const [path, value] of Object.entries(changes)) {
    const keys = path.split('.');
    keys.slice(0, -1).reduce((parent, key) => parent[key], copy)[keys.at(-1)] = value;
  }
  return copy;
}
