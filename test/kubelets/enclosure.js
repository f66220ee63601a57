import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parentCgroups } from './cgroups.js';

const SCRIPT = fileURLToPath(new URL('enclosure.sh', import.meta.url));

/**
 * Namespaces with only `lo` for a network, and a TMPDIR in memory. Inside, cgroups may be created at the paths that
 * begin with a line of ENCLOSURE_CGROUPS. All of it ends with its command, on `close()`, or when this process dies.
 */
export class Enclosure {
  #busybox;
  #tether;

  /** The name marks all that belongs to it: its folder, its mounts and its cgroups. */
  constructor(busybox, name = `tidegate-kubelets-${randomBytes(4).toString('hex')}`) {
    this.#busybox = busybox;
    this.name = name;
    this.folder = join(tmpdir(), name);
  }

  /** Resolves to the command's exit code, once everything has been removed. */
  async run(command, env = process.env) {
    const cgroups = parentCgroups().map(({ folder }) => join(folder, this.name));
    const child = spawn('bash', [SCRIPT, this.#busybox, ...command], {
      env: { ...env, TMPDIR: this.folder, ENCLOSURE_CGROUPS: cgroups.join('\n') },
      // Out of reach of Ctrl-C, so that it lives to clean up.
      detached: true,
      stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
    });
    this.#tether = child.stdio[3];
    const [code] = await once(child, 'exit');
    this.close();
    return code ?? 1;
  }

  close() {
    this.#tether?.destroy();
  }
}
