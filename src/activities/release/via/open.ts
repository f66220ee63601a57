import type { ReleaseStep } from '../../../plan/model.js';
import { keyOf } from '../../../plan/object-ref.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { Hop } from '../../../protocol/steps/release.js';
import type { RunRef } from '../../../protocol/units.js';
import type { Dependencies } from '../../dependencies.js';
import type { Deployer } from '../../gitops/deployer.js';
import type { Publisher } from '../../gitops/publisher.js';
import { publisherFor, versionFileOf } from '../../gitops/publishers.js';
import { LiveRelease } from '../live-release.js';

/** A release that a controller deploys. */
export type Member = LiveRelease & { deployer: Deployer };

/** A `via` step: its publisher makes a version known, and a controller deploys it to each of its releases. */
export interface ViaStep {
  release: Member;
  /** The step's own release first, then those of `alsoUpgrades`. */
  members: Member[];
  file: Awaited<ReturnType<typeof versionFileOf>>;
  publisher: Publisher;
}

export async function openVia(deps: Dependencies, { ref, step }: { ref: RunRef; step: ReleaseStep }): Promise<ViaStep> {
  return viaOf(await LiveRelease.open(deps, ref, step.release));
}

export async function viaOf(release: LiveRelease): Promise<ViaStep> {
  const { spec, cluster, deps } = release;
  if (!isMember(release) || !spec.via) throw new TidegateError(`${release.title} has no \`via\`; add it`);
  const file = await versionFileOf(
    { cluster, env: deps.env, policy: deps.policy },
    spec.via.git,
    spec,
    release.deployer,
  );
  return { release, members: [release, ...(await siblingsOf(release))], file, publisher: publisherFor(file) };
}

/** The releases of `alsoUpgrades`. One of another chart is taken to be from the same repository. */
export async function siblingsOf(release: LiveRelease): Promise<Member[]> {
  if (!isMember(release)) return [];
  const { spec, cluster, deps } = release;
  const named = new Map(spec.via?.alsoUpgrades?.map((it) => [keyOf(it), it]));
  named.delete(keyOf(spec));
  const siblings: LiveRelease[] = [];
  for (const ref of named.values()) {
    const deployer = await release.deployer.deployerOf(ref);
    const own = {
      ...spec,
      name: ref.name,
      namespace: deployer.namespaces?.targetNamespace ?? ref.namespace,
      test: false,
    };
    const { chart = spec.chart } = (await new LiveRelease(deps, cluster, own, deployer).read()).deployed ?? {};
    const other = { chart, digest: undefined, verify: undefined, route: { ...spec.route, pinned: undefined } };
    siblings.push(new LiveRelease(deps, cluster, chart === spec.chart ? own : { ...own, ...other }, deployer));
  }
  return siblings.filter(isMember);
}

/** A step's hop as a sibling takes it: the digest is of the step's own chart. */
export function hopOf(sibling: LiveRelease, release: LiveRelease, hop: Hop): Hop {
  return sibling.spec.chart === release.spec.chart ? hop : { version: hop.version };
}

function isMember(release: LiveRelease): release is Member {
  return release.deployer !== undefined;
}
