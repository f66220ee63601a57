import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../../src/adapters/programs/index.js';
import { freePort } from '../../src/adapters/servers/ports.js';
import { retryingEarlyExits, ManagedProcess } from '../../src/adapters/servers/managed-process.js';

/** A real Prometheus, in the folder `cwd`. It takes five seconds to find its targets, so start it early. */
export async function startPrometheus(cwd: string, config: object) {
  writeFileSync(join(cwd, 'prometheus.yml'), JSON.stringify(config));
  const program = await findProgram('prometheus');
  return retryingEarlyExits(async () => {
    const host = `127.0.0.1:${await freePort()}`;
    const url = `http://${host}`;
    const server = new ManagedProcess(program, [`--web.listen-address=${host}`], {
      cwd,
      logFile: join(cwd, 'prometheus.log'),
    });
    await server.until(async () => (await fetch(`${url}/-/ready`)).ok);
    return {
      url,
      stop: () => server.stop(),
      /** The value of each series. */
      async values(query: string): Promise<number[]> {
        const { data } = await (await fetch(`${url}/api/v1/query?${new URLSearchParams({ query })}`)).json();
        return data.result.map(({ value }) => Number(value[1]));
      },
    };
  });
}
