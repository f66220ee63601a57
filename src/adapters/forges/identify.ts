import { z } from 'zod';
import { forgeAt, type Remote } from '../../plan/git-remote.js';
import type { ForgeKind } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';
import { HttpClient } from '../http/client.js';
import type { ForgeLogin } from './session.js';

const SIGNS: [kind: ForgeKind, path: string, answer: z.ZodType][] = [
  ['gitea', '/api/v1/version', z.object({ version: z.string() })],
  ['gitlab', '/api/v4/version', z.object({ version: z.string(), revision: z.string() })],
  ['github', '/api/v3/meta', z.object({ verifiable_password_authentication: z.boolean() })],
];

/** What a repository's server runs, by its name or by three reads at most. Undefined if that cannot be told. */
export async function identifyForge(
  { host, origin }: Remote,
  { token, ca }: ForgeLogin,
  env: NodeJS.ProcessEnv,
): Promise<ForgeKind | undefined> {
  const known = forgeAt(host);
  if (known || !URL.canParse(origin)) return known;
  const http = new HttpClient(env);
  const request = {
    access: { authorization: `Bearer ${token.trim()}`, ca },
    stopsAtRedirect: true,
    timeoutMs: 10_000,
    maxBytes: 2 ** 20,
  };
  for (const [kind, path, answer] of SIGNS) {
    try {
      const { status, body } = await http.send({ ...request, url: new URL(origin + path) });
      if (status === 200 && answer.safeParse(JSON.parse(body.toString())).success) return kind;
    } catch (error) {
      // A server that cannot be reached is not asked again.
      if (error instanceof TidegateError) return undefined;
    }
  }
  return undefined;
}
