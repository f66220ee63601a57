import { Api } from './api.js';
import type { Forge } from './forge.js';
import { GITEA } from './gitea/answers.js';
import { Gitea } from './gitea/endpoints.js';
import { GITHUB } from './github/answers.js';
import { GitHub } from './github/endpoints.js';
import { GITLAB } from './gitlab/answers.js';
import { GitLab } from './gitlab/endpoints.js';
import { type ForgeTarget, locate } from './location.js';
import { RestForge } from './rest-forge.js';
import type { ForgeLogin } from './session.js';

export { identifyForge } from './identify.js';

const PROVIDERS = {
  github: { dialect: GITHUB, Endpoints: GitHub },
  gitlab: { dialect: GITLAB, Endpoints: GitLab },
  gitea: { dialect: GITEA, Endpoints: Gitea },
};

/** It sends nothing until it is asked something. */
export function forgeFor(target: ForgeTarget, login: ForgeLogin, env: NodeJS.ProcessEnv): Forge {
  const { root, repository } = locate(target);
  const { dialect, Endpoints } = PROVIDERS[target.provider];
  const api = new Api(root, dialect, login, env);
  return new RestForge(api, new Endpoints(api, repository));
}
