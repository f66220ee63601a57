import { RealGitea } from './gitea.js';
import { GitHubStandIn } from './github.js';
import { GitLabStandIn } from './gitlab.js';
import { useHosting } from './hosting.js';

export const gitea = useHosting(new RealGitea());
export const github = useHosting(new GitHubStandIn('ruleset'));
export const githubClassic = useHosting(new GitHubStandIn('classic'));
export const gitlab = useHosting(new GitLabStandIn());
