import { unescape } from 'node:querystring';
import { shownUrl } from '../../adapters/http/access.js';
import { HttpClient } from '../../adapters/http/client.js';
import { describeStatus } from '../../adapters/http/failures.js';
import type { Policy } from '../../adapters/policy.js';
import { TidegateError } from '../../protocol/errors.js';
import { isKubernetesVersion } from '../../rules/nodes/version.js';

const MAX_REDIRECTS = 5;
const VERSION = /^\w[\w.+~:-]{0,127}$/;

/**
 * A release channel answers with a redirect whose last segment is the version, as k3s's and RKE2's do, or with the
 * version as text, as dl.k8s.io does. A redirect that keeps the last segment means that the channel has moved.
 */
export async function resolveChannel(
  env: NodeJS.ProcessEnv,
  channel: string,
  cluster: string,
  policy: Policy,
): Promise<string> {
  const http = HttpClient.boundBy({ env, policy }, 'urls.channels');
  const owner = new URL(channel);
  const request = { owner, headers: { 'x-suc-cluster-id': cluster }, timeoutMs: 10_000, maxBytes: 2 ** 20 };
  let url = owner;
  for (let moves = 0; moves <= MAX_REDIRECTS; moves++) {
    const { status, headers, body } = await http.sendWithRetry({ ...request, url, stopsAtRedirect: true });
    if (status >= 400)
      throw new TidegateError(`Channel ${shownUrl(url)} answers ${describeStatus(status)}. Check the URL.`);
    if (status < 300 || !headers.location || !URL.canParse(headers.location, url.href)) {
      const version = [body.toString().trim(), lastSegment(url)].find(isKubernetesVersion);
      if (version && VERSION.test(version)) return version;
      break;
    }
    const next = new URL(headers.location, url);
    const version = lastSegment(next);
    const isAnswer = version !== lastSegment(url) && (status === 302 || isKubernetesVersion(version));
    if (isAnswer && VERSION.test(version)) return version;
    url = next;
  }
  throw new TidegateError(`Channel ${shownUrl(owner)} names no version. It should redirect to a URL that ends in one.`);
}

function lastSegment({ pathname }: URL): string {
  return unescape(pathname.split('/').findLast(Boolean) ?? '');
}
