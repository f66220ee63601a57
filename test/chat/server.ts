import { afterAll } from '@jest/globals';
import { startChat } from '../../src/chat/index.js';
import { readSettings } from '../../src/chat/settings.js';
import { loadPlanFile } from '../../src/plan/file.js';
import { useWebServers } from '../support/web-server.js';
import { bench } from '../workflows/support/shared-bench.js';
import { people, SECRETS } from './stand-ins.js';

// A real Temporal, plan workflow and chat server, between stand-ins for the chat services and for the cluster.
export const servers = useWebServers();
const stops = [];

export async function chatServer({ env = {}, ...options } = {}) {
  const controller = new AbortController();
  const log = [];
  const chat = await startChat({
    settings: readSettings({ ...SECRETS, TIDEGATE_CHAT_OPERATORS: 'slack:UOPS, mattermost:mmops, api:ci', ...env }),
    address: { host: '127.0.0.1', port: 0 },
    signal: controller.signal,
    tidegate: bench.tidegate,
    grants: [],
    loadPlan: loadPlanFile,
    log: (line) => log.push(line),
    ...options,
  });
  const stop = () => (controller.abort(), chat.stopped.catch(() => undefined));
  stops.push(stop);
  return { ...chat, ...people(chat.url, servers), log, stop };
}

afterAll(async () => {
  await Promise.all(stops.map((stop) => stop()));
});
