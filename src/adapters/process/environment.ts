const SECRET_NAME =
  /^TIDEGATE_(NOTIFY_|CALENDAR_|CHAT_KEYS|ENCRYPTION_KEYS)|SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK|AUTHORIZATION|API_?KEY|GRPC_META|(^|_)(KEY|PASS|AUTH)(_|$)/i;
const NAMES_A_PLACE = /_(FILE|PATH|DIR|SOCK)$|^GOOGLE_APPLICATION_CREDENTIALS$/i;
/** Settings of the worker itself, and of the chat services that it speaks to. */
const WORKERS_OWN = /^(TEMPORAL|TIDEGATE|SLACK|MATTERMOST|DISCORD|TEAMS|TELEGRAM)_/i;
const PASSWORD_IN_URL = /:\/\/[^/\s:@]*:([^/\s]+)@/g;
const ENCRYPTION_KEY = /[\w+/-]{43}/g;

/** The worker's environment without the worker's own secrets. Others, such as a cloud's keys, are there to be used. */
export function environmentForPrograms(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !(WORKERS_OWN.test(name) && SECRET_NAME.test(name))),
  );
}

/** The values that look like secrets, by their names or as passwords in URLs. */
export function secretsIn(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value = '']) => [
    ...(SECRET_NAME.test(name) && !NAMES_A_PLACE.test(name) ? [value] : []),
    ...(name === 'TIDEGATE_ENCRYPTION_KEYS' ? (value.match(ENCRYPTION_KEY) ?? []) : []),
    ...[...value.matchAll(PASSWORD_IN_URL)].map(([, password = '']) => password),
  ]);
}
