import { join } from 'node:path';
import { stringify } from 'yaml';
import { FILE, fluxObject } from '../flux/objects.js';
import { type Remote, Repository } from '../flux/repository.js';
import { StandIn } from '../flux/stand-in.js';
import { Sync } from '../flux/sync.js';
import { GitHubStandIn } from '../forges/github.js';
import { BOT, useHosting } from '../forges/hosting.js';
import { shutWindow } from '../nodes/fixture.js';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import type { Stack } from '../support/tidegate.js';

export function gitScenarios(stack: Stack, hooks: object) {
  const github = useHosting(new GitHubStandIn('ruleset'));
  const flux = new StandIn();

  async function deployed(name: string, versions: string[], remote?: Remote) {
    const app = new Subject(stack, name).publish(versions, CONFIG_ONLY);
    await app.apply();
    const chart = { spec: { chart: name, version: '1.0.0', sourceRef: { kind: 'HelmRepository', name } } };
    const source = fluxObject('HelmRepository', name, name, { url: stack.sandbox.charts.url });
    const text = [source, fluxObject('HelmRelease', name, name, { chart })].map((it) => stringify(it)).join('---\n');
    const repository = await new Repository(join(stack.home, name), remote).create({ [FILE]: text });
    await new Sync(stack.sandbox, name).start(flux, repository);
    return { app, git: { url: repository.url, file: FILE } };
  }

  async function pushed() {
    const { app, git } = await deployed('git', ['1.0.0', '1.1.0']);
    await app.start({ via: { git } }, hooks);
    await app.succeeded();
  }

  /** One request is closed, reopened and merged, a person merges the next, and an abort closes the last. */
  async function merged() {
    const forge = await github.createRepository('merged', { 'README.md': '' });
    const remote = { url: forge.url, username: BOT, token: forge.token };
    const { app, git } = await deployed('merged', ['1.0.0', '1.1.0', '1.2.0', '1.3.0'], remote);
    const access = { credentials: { secret: 'merged/git' }, pullRequest: { provider: 'github', approvals: 1 } };
    const via = { git: { ...git, ...access } };
    await app.start({ via }, { windows: [shutWindow()] });
    await stack.untilReason('merged', 'review');
    await forge.close(1);
    await app.halted();
    await forge.reopen(1);
    await forge.approve(1);
    await app.start({ via });
    await app.control('retry');
    await stack.untilReason('merged', 'review', /#2/);
    await forge.merge(2);
    await stack.untilReason('merged', 'review', /#3/);
    await app.control('abort');
    await stack.untilPhase('merged', 'Aborted');
  }

  return {
    async 'hops through Git, pushed and as pull requests'() {
      await flux.start(stack.sandbox);
      await Promise.all([pushed(), merged()]).finally(() => flux.stop());
    },
  };
}
