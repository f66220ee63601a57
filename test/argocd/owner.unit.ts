import { expect, test } from '@jest/globals';
import { assertNotArgoManaged } from '../../src/activities/gitops/argocd/owner.js';
import { Api } from '../../src/adapters/kubernetes/api.js';
import { TidegateError } from '../../src/protocol/errors.js';
import { applicationAt, edited } from './applications.js';

const RELEASE = { name: 'shop', namespace: 'shop' };

/** A cluster without a Helm record, by the plural of each list. An error is what that list is refused with. */
function clusterWith(lists: Record<string, unknown>) {
  async function json({ path }) {
    const items = lists[path.split('/').at(-1)] ?? [];
    if (items instanceof Error) throw items;
    return { items, metadata: {} };
  }
  return new Api({ json });
}

const deployment = (annotations = {}) => ({
  metadata: { name: 'web', labels: { 'app.kubernetes.io/instance': 'shop' }, annotations },
});

test('an Argo CD in another cluster is known by its tracking id', async () => {
  const deployments = [deployment({ 'argocd.argoproj.io/tracking-id': 'edge-shop:apps/Deployment:shop/web' })];
  await expect(assertNotArgoManaged(clusterWith({ deployments }), RELEASE)).rejects.toThrow(/Application edge-shop/);
});

test("a chart's own label counts only if an Application of this cluster lists the object", async () => {
  const resources = [{ kind: 'Deployment', namespace: 'shop', name: 'web' }];
  const listing = edited(applicationAt('1.0.0', 'all'), { 'status.resources': resources });
  const remote = edited(listing, { 'spec.destination.server': 'https://far.example.com' });
  const judge = (...applications) =>
    assertNotArgoManaged(clusterWith({ deployments: [deployment()], applications }), RELEASE);
  await expect(judge(remote, applicationAt('1.0.0', 'other'))).resolves.toBeUndefined();
  await expect(judge(listing)).rejects.toThrow(/Application argocd\/all/);
});

test('workloads that may not be listed are passed over', async () => {
  const cluster = clusterWith({ deployments: new TidegateError('forbidden') });
  await expect(assertNotArgoManaged(cluster, RELEASE)).resolves.toBeUndefined();
});
