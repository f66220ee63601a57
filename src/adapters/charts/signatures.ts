import { execa } from 'execa';
import { LRUCache } from 'lru-cache';
import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { basename, join } from 'node:path';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { errorIn } from '../helm/commands.js';
import { helmOnPath } from '../helm/helm.js';
import { secretsOf } from '../http/access.js';
import type { Policy } from '../policy.js';
import { environmentForPrograms } from '../process/environment.js';
import { searchPath } from '../programs/search-path.js';
import { Redactor } from '../redaction.js';
import { scratchFolder } from '../servers/scratch-folder.js';
import { digestOf } from './archives.js';
import type { RegistryAccess } from './credentials.js';
import { type ChartSource, describeSource, type Listing } from './source.js';

const DEADLINE_MS = 120_000;
const OUTAGE = /dial tcp|connection reset|i\/o timeout|TOOMANYREQUESTS|status code (429|5\d\d)/;

/** Verifies charts with the programs that signed them: `helm verify` and `cosign verify`. */
export class Signatures {
  /** By key and chart, since a hop is pulled several times, and cosign's requests count against a registry's quota. */
  readonly #verified = new LRUCache<string, true>({ max: 1000 });

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly policy: Policy,
  ) {}

  /** Throws unless the listed version, whose archive is at `archive`, is signed as `source.verify` asks. */
  async require(source: ChartSource, listing: Listing, archive: string): Promise<void> {
    const { keyring, cosignKey } = source.verify ?? {};
    const keyFile = keyring ?? cosignKey ?? '';
    this.policy.require({ key: 'files', value: keyFile });
    const subject = `version ${listing.version} of ${describeSource(source)}`;
    const id = JSON.stringify([digestOf(await readKey(keyFile)), subject, listing.artifact?.digest, archive]);
    if (this.#verified.has(id)) return;
    const folder = await scratchFolder('verify');
    // Helm's signature is of the file's name too, so one version cannot pass for another.
    const copy = join(folder.path, basename(`${source.chart}-${listing.version}.tgz`));
    const verifying = keyring
      ? copyFile(archive, copy).then(() => this.#byProvenance(listing, keyFile, copy))
      : this.#byCosign(listing, keyFile, folder.path);
    const cause = await verifying.finally(() => folder.remove());
    if (cause !== undefined) {
      const message = `${subject} is not verified by ${keyFile}: ${cause}`;
      if (OUTAGE.test(cause)) throw new TransientError(`${message}; try again later`);
      throw new TidegateError(`${message}; check the key in \`verify\`, or exclude that version`);
    }
    this.#verified.set(id, true);
  }

  async #byProvenance(listing: Listing, keyring: string, archive: string): Promise<string | undefined> {
    const provenance = await listing.fetchProvenance();
    if (!provenance) return 'it has no provenance file';
    await writeFile(`${archive}.prov`, provenance);
    const cause = await this.#failureOf([helmOnPath(this.env), 'verify', `--keyring=${keyring}`, archive]);
    return cause?.includes('tag byte') ? `${cause} (the keyring must be binary: gpg --dearmor)` : cause;
  }

  /** By the key alone, as Flux does: no transparency log is asked. */
  async #byCosign({ artifact }: Listing, key: string, folder: string): Promise<string | undefined> {
    if (!artifact) return 'cosign signs only what is in an OCI registry';
    const cosign = searchPath('cosign', this.env);
    if (!cosign) throw new TidegateError("there is no cosign on the worker's PATH, which `verify` needs; install it");
    const { origin, name, digest, access } = artifact;
    await writeFile(join(folder, 'config.json'), JSON.stringify({ auths: { [origin.host]: dockerLogin(access) } }));
    const flags = ['--insecure-ignore-tlog', ...(origin.protocol === 'http:' ? ['--allow-http-registry'] : [])];
    const pems = { cacert: access.ca, 'client-cert': access.cert, 'client-key': access.key };
    for (const [flag, pem] of Object.entries(pems)) {
      if (!pem) continue;
      await writeFile(join(folder, flag), pem);
      flags.push(`--registry-${flag}=${join(folder, flag)}`);
    }
    const argv = [cosign, 'verify', `--key=${key}`, ...flags, `${origin.host}/${name}@${digest}`];
    return this.#failureOf(argv, { DOCKER_CONFIG: folder }, [...secretsOf(access), access.refreshToken ?? '']);
  }

  async #failureOf([program = '', ...args]: string[], env = {}, secrets: string[] = []): Promise<string | undefined> {
    const { failed, timedOut, stderr } = await execa(program, args, {
      env: { ...environmentForPrograms(this.env), KUBECONFIG: devNull, ...env },
      extendEnv: false,
      stdin: 'ignore',
      timeout: DEADLINE_MS,
      reject: false,
    });
    if (timedOut) throw new TransientError(`${basename(program)} verify took over 2 minutes; check the registry`);
    const output = new Redactor(secrets).redact(stderr).replace(/^error during command execution:[^]*/m, '');
    return failed ? errorIn(output) || `${basename(program)} failed` : undefined;
  }
}

export function readKey(file: string): Promise<Buffer> {
  return readFile(file).catch(({ code }: NodeJS.ErrnoException) => {
    throw new TidegateError(`the worker cannot read the key ${file} (${code}); put it there, or correct \`verify\``);
  });
}

function dockerLogin({ authorization = '', refreshToken }: RegistryAccess): object {
  const [scheme, value] = authorization.split(' ');
  if (refreshToken) return { identitytoken: refreshToken };
  return scheme === 'Bearer' ? { registrytoken: value } : { auth: value };
}
