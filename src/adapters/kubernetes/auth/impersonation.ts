import type { OutgoingHttpHeaders } from 'node:http';
import type { UserConfig } from '../kubeconfig-file.js';

/** The headers for `as`, `as-uid`, `as-groups` and `as-user-extra`. */
export function impersonationHeaders(user: UserConfig): OutgoingHttpHeaders {
  const { as, 'as-uid': uid, 'as-groups': groups = [], 'as-user-extra': extra = {} } = user;
  const headers = Object.entries({
    'impersonate-user': as === undefined ? [] : [as],
    'impersonate-uid': uid === undefined ? [] : [uid],
    'impersonate-group': groups,
    ...Object.fromEntries(Object.entries(extra).map(([key, values]) => [`impersonate-extra-${escaped(key)}`, values])),
  }).filter(([, values]) => values.length > 0);
  // Dropping the rest would act with the user's own, usually wider, rights.
  if (as === undefined && headers.length > 0) throw new Error('it has as-uid, as-groups or as-user-extra without "as"');
  // Node writes a header as Latin-1, and the API server reads it as UTF-8.
  return Object.fromEntries(
    headers.map(([name, values]) => [name, values.map((value) => Buffer.from(value).toString('latin1'))]),
  );
}

function escaped(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
