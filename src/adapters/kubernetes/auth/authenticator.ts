import type { KubeConfig } from '@kubernetes/client-node';
import { readFileSync } from 'node:fs';
import { basicAuthorization } from '../../http/access.js';
import { type ExecConfig, pemOf, type UserConfig } from '../kubeconfig-file.js';
import type { Access } from '../kubeconfig.js';
import { type Authenticator, bearer, type Credential } from './credential.js';
import { ExecPlugin } from './exec-plugin.js';
import { OidcProvider } from './oidc.js';

/** In kubectl's order: a token or password, an auth provider, a client certificate, and only then an exec plugin. */
export function authenticatorFor(access: Access, env: NodeJS.ProcessEnv): Authenticator {
  const { user } = access;
  const provider = providerFor(access, env);
  return {
    async credential(options) {
      const own = staticCredential(user);
      if (own.authorization || (own.cert && !user['auth-provider'])) return own;
      return { ...own, ...(await provider?.credential(options)) };
    },
  };
}

function providerFor(access: Access, env: NodeJS.ProcessEnv): Authenticator | undefined {
  const { 'auth-provider': provider, exec = provider?.config?.exec as ExecConfig | undefined } = access.user;
  if (exec) return new ExecPlugin(exec, access, env);
  if (provider?.name === 'oidc') return new OidcProvider(access, env);
  return provider && legacyProvider(access);
}

/** Its files are read each time, since they are rotated. */
function staticCredential(user: UserConfig): Credential {
  const { username, password } = user;
  const basic = (username ?? password) && basicAuthorization(username ?? '', password ?? '');
  const cert = pemOf(user['client-certificate-data'], user['client-certificate']);
  const key = cert && pemOf(user['client-key-data'], user['client-key']);
  return { authorization: bearer(tokenOf(user)) ?? basic, cert, key };
}

function tokenOf({ token, tokenFile }: UserConfig): string | undefined {
  try {
    return tokenFile === undefined ? token : readFileSync(tokenFile, 'utf8');
  } catch (error) {
    if (token === undefined) throw error;
    return token;
  }
}

/** The `gcp` and `azure` auth providers, which kubectl dropped in 1.26 and the client library still has. */
function legacyProvider(access: Access): Authenticator {
  let config: Promise<KubeConfig> | undefined;
  return {
    async credential() {
      const options: { headers: Record<string, string> } = { headers: {} };
      await (await (config ??= legacyConfig(access))).applyToHTTPSOptions(options);
      return { authorization: options.headers.Authorization?.trim() };
    },
  };
}

/** The client library is loaded only for such a user, since it takes 50 MB. */
async function legacyConfig({ server, user }: Access): Promise<KubeConfig> {
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  const authProvider = structuredClone(user['auth-provider']);
  config.loadFromClusterAndUser({ name: 'cluster', server, skipTLSVerify: true }, { name: 'user', authProvider });
  return config;
}
