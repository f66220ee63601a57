import { basename, dirname, join } from 'node:path';
import { freePort, LOOPBACK } from '../../adapters/servers/ports.js';
import { retryingEarlyExits, ManagedProcess } from '../../adapters/servers/managed-process.js';
import { FILES } from './files.js';

/** With stock settings an activity takes about 95 ms and a short timer a second; with these, under 20 ms each. */
const LOW_LATENCY = [
  'history.transferProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxTimeShift="10ms"',
];

export interface Ports {
  grpc: number;
  ui?: number;
}

export interface DevServerOptions {
  program: string;
  /** Where the log goes. */
  folder: string;
  /** A SQLite file; without one, everything is lost when the server stops. */
  database?: string;
  ui: boolean;
  lowLatency: boolean;
  /** More of Temporal's dynamic settings, each as `key=value`. */
  settings?: string[];
  /** Used while they are free. */
  preferredPorts?: Ports;
  /** A lock's descriptor, held as long as the server lives. */
  holds?: number;
}

export interface DevServer {
  address: string;
  uiUrl?: string;
  ports: Ports;
  process: ManagedProcess;
}

/** Starts Temporal's development server on loopback, and waits until it serves. */
export function startDevServer(options: DevServerOptions): Promise<DevServer> {
  const { program, folder, database, preferredPorts, holds } = options;
  return retryingEarlyExits(async () => {
    const grpc = await freePort(preferredPorts?.grpc);
    const ui = options.ui ? await freePort(preferredPorts?.ui) : undefined;
    const server = new ManagedProcess(program, argumentsFor(options, { grpc, ui }), {
      // The database's name becomes part of a URL, so its folder, which may hold any character, is kept out of it.
      cwd: database ? dirname(database) : folder,
      logFile: join(folder, FILES.serverLog),
      env: { PATH: process.env.PATH, HOME: folder, TEMPORAL_VERSION_CHECK_DISABLED: '1', GOGC: '300' },
      holds,
    });
    try {
      // The banner follows the registration of the namespace and the search attribute.
      await server.until(() => new RegExp(`Server: +\\S+:${grpc}`).test(server.log()));
    } catch (error) {
      await server.stop();
      throw error;
    }
    const uiUrl = ui === undefined ? undefined : `http://${LOOPBACK}:${ui}`;
    return { address: `${LOOPBACK}:${grpc}`, uiUrl, ports: { grpc, ui }, process: server };
  });
}

function argumentsFor({ database, lowLatency, settings: more = [] }: DevServerOptions, { grpc, ui }: Ports): string[] {
  const settings = ['frontend.enableServerVersionCheck=false', ...(lowLatency ? LOW_LATENCY : []), ...more];
  return [
    ...['server', 'start-dev', '--ip', LOOPBACK, '--port', String(grpc), '--log-level', 'error'],
    ...['--search-attribute', 'TidegatePhase=Keyword'],
    ...(ui === undefined ? ['--headless'] : ['--ui-ip', LOOPBACK, '--ui-port', String(ui)]),
    ...(database ? ['--db-filename', basename(database)] : []),
    ...settings.flatMap((setting) => ['--dynamic-config-value', setting]),
  ];
}
