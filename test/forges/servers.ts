import { RealGitea } from './gitea.js';
import { useHosting } from './hosting.js';

export const gitea = useHosting(new RealGitea());
