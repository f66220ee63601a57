import { STATUS_CODES } from 'node:http';
import { messageOf, TransientError, TidegateError } from '../../protocol/errors.js';
import { oneLine } from '../redaction.js';
import { shownUrl } from './access.js';

/** A connection failure that is worth retrying at once, unlike a timeout, which has already cost a long wait. */
export class ConnectionError extends TransientError {}

/** The server answered a TLS handshake with something else. */
export class NotTls extends TidegateError {}

const NOT_TLS = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/;
const UNTRUSTED = /CERT_|_CERT|UNABLE_TO_VERIFY/;
const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was cut',
  EPIPE: 'the connection was cut',
  UND_ERR_SOCKET: 'the connection was cut',
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: 'the answer was cut short',
  ENOTFOUND: 'no such host is known',
  EAI_AGAIN: 'its name cannot be looked up',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to it',
};

export function describeStatus(status: number): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

export function noAnswer(url: URL): TransientError {
  return new TransientError(`${shownUrl(url)} did not answer in time; check the address, the network and any proxy`);
}

/** The same failure always gets the same words: they may be shown in status, where every change is an event. */
export function failureOf(error: unknown, url: URL, proxy: URL | undefined): TidegateError {
  if (error instanceof TidegateError) return error;
  const code = String((error as { code?: string | number }).code ?? '');
  const place = `${shownUrl(url)}${proxy ? ` through the proxy ${proxy.host}` : ''}`;
  if (/TIMEOUT|ETIMEDOUT/.test(code)) return noAnswer(url);
  if (NOT_TLS.test(code)) return new NotTls(`${place} does not speak TLS; use http://, or plainHttp for a registry`);
  if (/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(code)) {
    return new TidegateError(
      `${place} wants a client certificate that it trusts; give tls.crt and tls.key in its credentials`,
    );
  }
  if (UNTRUSTED.test(code)) {
    return new TidegateError(
      `the certificate of ${place} is not trusted (${code}); give its authority as ca.crt in its credentials`,
    );
  }
  const cause = CAUSES[code] ?? (code.startsWith('ERR_SSL') ? code : oneLine(messageOf(error), 120));
  return new ConnectionError(`cannot reach ${place}: ${cause}; check the address, the network and any proxy`);
}
