import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';

const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

/**
 * The authorities that Go, and so Helm and kubectl, trust: the system's, where a company adds its own, and those of
 * SSL_CERT_FILE and SSL_CERT_DIR. Node by itself reads none of them.
 */
export function systemAuthorities(env: NodeJS.ProcessEnv): string[] {
  const folders = env.SSL_CERT_DIR?.split(delimiter).filter(Boolean) ?? [];
  const isReplaced = Boolean(env.SSL_CERT_FILE) && folders.length > 0;
  const system = isReplaced ? '' : (SYSTEM_BUNDLES.map(contentsOf).find(Boolean) ?? rootCertificates.join('\n'));
  const files = [env.SSL_CERT_FILE, ...folders.flatMap(filesIn), env.NODE_EXTRA_CA_CERTS];
  return [...new Set([system, ...files.map(contentsOf)])].filter(Boolean);
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function contentsOf(file: string | undefined): string {
  try {
    return file ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}
