import { createHash } from 'node:crypto';

const UNAMBIGUOUS: Record<string, string> = { '0': 'g', '1': 'h', '3': 'k', a: 'm', e: 't' };

export interface HashedSecret {
  name: string;
  type?: string;
  immutable?: boolean;
  /** In base64, as the API serves it. */
  data?: Record<string, string>;
}

/** The label by which system-upgrade-controller shows that a node has had a Plan. */
export function sucDoneLabel(plan: string): string {
  return `plan.upgrade.cattle.io/${plan}`;
}

export function imageTagOf(version: string): string {
  return version.replaceAll('+', '-');
}

/** system-upgrade-controller's hash of a Plan. Any other would redo every node of those who come from it. */
export function sucHash(plan: {
  version: string;
  serviceAccountName?: string;
  hashInputs?: string[];
  secrets: HashedSecret[];
}): string {
  const parts = [imageTagOf(plan.version), plan.serviceAccountName ?? '', ...(plan.hashInputs ?? [])];
  return createHash('sha224')
    .update([...parts, ...plan.secrets.map(secretHash)].join(''))
    .digest('hex');
}

/** kubectl's hash of a Secret, which is over Go's JSON: sorted keys, and null for a map that is absent. */
export function secretHash({ name, type = '', immutable, data }: HashedSecret): string {
  // Written out by hand, because an object would move keys that look like numbers to the front.
  const entries = Object.keys(data ?? {})
    .sort()
    .map((key) => `${JSON.stringify(key)}:${JSON.stringify(data?.[key])}`);
  const rest = JSON.stringify({ immutable, kind: 'Secret', name, type }).slice(1);
  const json = `{"data":${data ? `{${entries.join(',')}}` : 'null'},${rest}`;
  const escaped = json.replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`);
  const hex = createHash('sha256').update(escaped).digest('hex').slice(0, 10);
  return hex.replace(/[013ae]/g, (digit) => UNAMBIGUOUS[digit] ?? digit);
}
