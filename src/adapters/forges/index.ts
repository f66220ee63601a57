import { TidegateError } from '../../protocol/errors.js';
import { Api } from './api.js';
import type { Forge } from './forge.js';
import { GITEA } from './gitea/answers.js';
import { Gitea } from './gitea/endpoints.js';
import { type ForgeTarget, locate } from './location.js';
import { RestForge } from './rest-forge.js';
import type { ForgeLogin } from './session.js';

export { identifyForge } from './identify.js';

/** It sends nothing until it is asked something. */
export function forgeFor(target: ForgeTarget, login: ForgeLogin, env: NodeJS.ProcessEnv): Forge {
  if (target.provider !== 'gitea') throw new TidegateError(`${target.provider} is not supported; use gitea`);
  const { root, repository } = locate(target);
  const api = new Api(root, GITEA, login, env);
  return new RestForge(api, new Gitea(api, repository));
}
