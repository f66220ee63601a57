import type { GitTarget, ObjectRef } from '../../plan/model.js';
import type { Deployer } from './deployer.js';
import { MergePublisher } from './git/merge-publisher.js';
import { PushPublisher } from './git/push-publisher.js';
import { VersionFile } from './git/version-file.js';
import type { Publisher } from './publisher.js';
import type { GitHost } from './repository.js';

export { Proposal, withdraw } from './git/proposal.js';

export async function versionFileOf(
  host: GitHost,
  git: GitTarget,
  release: ObjectRef,
  deployer: Deployer,
): Promise<VersionFile> {
  return new VersionFile(host, git, {
    release: { namespace: release.namespace, name: release.name },
    name: deployer.name,
    holder: await deployer.versionOwner(),
    appliedFrom: () => deployer.appliedFrom(),
    companionEdits: deployer.companionEdits?.bind(deployer),
  });
}

export function publisherFor(file: VersionFile): Publisher {
  return file.git.pullRequest ? new MergePublisher(file) : new PushPublisher(file);
}
