import type { Check } from '../../plan/model.js';
import type { Api } from '../kubernetes/api.js';
import type { AnyObject } from '../kubernetes/resources.js';
import { whyNotTrue } from './cel.js';

/** What is wrong, or undefined: some object must match, and the expression must be true of every one. */
export async function resourceFault(
  { resource: query, expr }: Extract<Check, { kind: 'resource' }>,
  api: Api,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { apiVersion, namespace, name, selector } = query;
  const resource = await api.discover(query);
  if (!resource) return `the cluster serves no ${query.kind} in ${apiVersion}; see \`kubectl api-resources\``;
  const { kind } = resource;
  const fieldSelector = name && `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
  const pages =
    name && (namespace || !resource.namespaced)
      ? [{ items: [(await api.get(resource, { namespace, name }, { signal })) ?? []].flat() }]
      : api.pages(resource, { namespace, labelSelector: selector, fieldSelector, signal });

  let isAnyFound = false;
  for await (const { items } of pages) {
    for (const item of items) {
      // The items of a list come without their kind.
      const object = { apiVersion, kind, ...item };
      const fault = whyNotTrue(expr, { self: object, ...object }, { showsValues: kind !== 'Secret' });
      if (fault) return name && namespace ? fault : `${addressOf(item)}: ${fault}`;
      isAnyFound = true;
    }
  }
  return isAnyFound ? undefined : 'there is no such object';
}

function addressOf({ metadata }: AnyObject): string {
  return [metadata?.namespace, metadata?.name].filter(Boolean).join('/');
}
