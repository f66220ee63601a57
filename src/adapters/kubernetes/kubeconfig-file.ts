import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { decodeText } from '../../plan/yaml/encoding.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';

// One kubeconfig file, with every field that kubectl connects by. The client library's own reader drops several.

/** As in Go, null and the empty string are the same as no value. */
function optional<T extends z.ZodType>(type: T): z.ZodOptional<z.ZodPreprocess<z.ZodOptional<T>>> {
  return z.preprocess((value) => (value === null || value === '' ? undefined : value), type.optional()).optional();
}

const word = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);
const text = optional(word);
const flag = optional(z.union([z.boolean(), z.stringbool()], 'expected true or false'));

const cluster = z.object({
  server: text,
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: optional(z.array(z.object({ name: text, extension: z.unknown().optional() }))),
});

const exec = z.object({
  apiVersion: text,
  command: text,
  args: optional(z.array(word)),
  env: optional(z.array(z.object({ name: word, value: text }))),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const user = z.object({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  /** The client library's spelling, which kubectl ignores. */
  'token-file': text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': optional(z.array(word)),
  'as-user-extra': optional(z.record(z.string(), z.array(word))),
  'auth-provider': optional(z.object({ name: text, config: optional(z.record(z.string(), z.unknown())) })),
  exec: optional(exec),
});

const kubeconfig = z.object({
  'current-context': text,
  contexts: optional(z.array(z.object({ name: text, context: optional(z.object({ cluster: text, user: text })) }))),
  clusters: optional(z.array(z.object({ name: text, cluster: optional(cluster) }))),
  users: optional(z.array(z.object({ name: text, user: optional(user) }))),
});

export type ClusterConfig = z.infer<typeof cluster>;
export type UserConfig = z.infer<typeof user>;
export type ExecConfig = z.infer<typeof exec>;
export type Kubeconfig = z.infer<typeof kubeconfig> & { file: string };

export const KUBECONFIG_YAML = { uniqueKeys: false, merge: true, logLevel: 'error' } as const;

/** Its paths are made absolute: they are relative to the file. */
export function readKubeconfig(file: string): Kubeconfig {
  const config = validated(file);
  const absolute = (path: string | undefined): string | undefined => path && resolve(dirname(file), path);
  for (const { cluster: entry } of config.clusters ?? []) {
    if (entry) entry['certificate-authority'] = absolute(entry['certificate-authority']);
  }
  for (const { user: entry } of config.users ?? []) {
    if (!entry) continue;
    entry['client-certificate'] = absolute(entry['client-certificate']);
    entry['client-key'] = absolute(entry['client-key']);
    entry.tokenFile = absolute(entry.tokenFile ?? entry['token-file']);
    if (entry.exec?.command?.includes('/')) entry.exec.command = absolute(entry.exec.command);
  }
  return { ...config, file };
}

/** kubectl also reads UTF-16, which PowerShell's `>` writes, and any line ending. */
export function kubeconfigText(file: string): string {
  return decodeText(readFileSync(file)).text.replace(/\r\n?/g, '\n');
}

function validated(file: string): z.infer<typeof kubeconfig> {
  try {
    return kubeconfig.parse(parse(kubeconfigText(file), KUBECONFIG_YAML) ?? {});
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    // Only the first line: the YAML parser goes on to quote the file, which holds credentials.
    const cause = issue
      ? `${z.core.toDotPath(issue.path) || 'its content'}: ${issue.message}`
      : messageOf(error).split('\n')[0]?.replace(/:$/, '');
    throw new TidegateError(`Kubeconfig ${file} cannot be read: ${cause}. Check it with \`kubectl config view\`.`);
  }
}

/** A certificate or key, which a kubeconfig gives as base64 or as a file. */
export function pemOf(data: string | undefined, file: string | undefined): string | undefined {
  if (data !== undefined) return Buffer.from(data, 'base64').toString();
  return file && readFileSync(file, 'utf8');
}

export function authorityOf(config: ClusterConfig): string | undefined {
  return pemOf(config['certificate-authority-data'], config['certificate-authority']);
}
