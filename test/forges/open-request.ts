import { forgeFor } from '../../src/adapters/forges/index.js';
import { remoteOf } from '../../src/plan/git-remote.js';
import type { Hosting } from './hosting.js';

export const HOP = { branch: 'hop', base: 'main', title: 'Upgrade podinfo', body: 'From 6.5.0 to 6.5.1.' };

/** A new repository with the hop's branch, and the adapter as its bot and as its maintainer. */
export async function withBranch<T extends Hosting>(hosting: T, name: string) {
  const repository = (await hosting.createRepository(name, { 'a.yaml': 'old\n' })) as Awaited<
    ReturnType<T['createRepository']>
  >;
  await repository.pushTo(HOP.branch, { 'a.yaml': 'new\n' });
  const as = (token: string) =>
    forgeFor({ provider: hosting.provider, remote: remoteOf(repository.url) }, { token }, {});
  return { repository, as, forge: as(repository.token), admin: as(repository.maintainerToken) };
}

export async function withRequest<T extends Hosting>(hosting: T, name: string) {
  const world = await withBranch(hosting, name);
  return { ...world, request: await world.forge.open(HOP) };
}
