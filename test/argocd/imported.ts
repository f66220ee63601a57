import { argoSteps } from '../../src/plan/import/argocd-steps.js';
import { manifestsOf } from '../../src/plan/import/manifests.js';
import { formatIssue } from '../../src/plan/validation.js';
import { findVersion } from '../../src/rules/git/version-edit.js';

export const GIT = 'https://example.com/ops/fleet.git';

/** The steps for the files of a checkout, by their paths. `stdin` is outside it. */
export function imported(files: Record<string, string>, options: object = { git: GIT }) {
  const notes = [];
  const manifests = Object.entries(files).flatMap(([name, text]) => manifestsOf({ name, text }));
  const inside = Object.keys(files).filter((name) => name !== 'stdin');
  const checkouts = new Map(inside.map((file) => [file, { file, branch: 'main', isCertain: true }]));
  const steps = argoSteps(manifests, { ...options, checkouts }, notes).map(({ step, source }) => {
    const { release } = JSON.parse(JSON.stringify(step));
    const { file, field } = release.via.git;
    const holder = { kind: source.kind, name: source.body.metadata.name, namespace: 'argocd' };
    const spot = () => findVersion(Buffer.from(files[file]), { file, field, holder });
    return { ...release, title: source.name, ...release.via.git, ...release.via.argocd, in: release.namespace, spot };
  });
  return { steps, warnings: notes.map(formatIssue).join('\n') };
}
