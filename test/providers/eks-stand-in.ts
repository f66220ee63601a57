// A stand-in for the EKS API, which the real aws CLI talks to. An update stays InProgress until a test ends it.
import { randomUUID } from 'node:crypto';
import type { Sandbox } from '../support/sandbox.js';

export const GROUP_LABEL = 'eks.amazonaws.com/nodegroup';
const ROUTE = /^\/clusters\/([^/]+)(?:\/node-groups\/([^/]+))?(?:\/(updates|update-version)(?:\/([^/]+))?)?$/;

interface Ask {
  version?: string;
  launchTemplate?: { id?: string; name?: string; version: string };
  clientRequestToken?: string;
}

interface Update {
  id: string;
  type: string;
  status: string;
  ask: Ask;
  errors?: object[];
}

export function refusal(status: number, code: string, message: string) {
  return { status, headers: { 'x-amzn-errortype': code }, body: JSON.stringify({ message }) };
}

/** A cluster or a node group. */
export class Resource {
  /** The body of every request to upgrade it, repeats and refused ones too. */
  readonly asks: Ask[] = [];
  readonly updates: Update[] = [];
  /** The status turns UPDATING late. While this is set, it has not yet. */
  isStatusLate = false;
  /** Awaited between accepting a request and answering it. */
  beforeAnswer?: () => Promise<unknown>;

  constructor(
    readonly fields: Record<string, unknown> & Pick<Ask, 'version' | 'launchTemplate'>,
    private readonly upgrade: (version: string) => Promise<void>,
    private readonly cluster?: Resource,
  ) {}

  get current(): Update | undefined {
    return this.updates.find(({ status }) => status === 'InProgress');
  }

  begin(type: string, ask: Ask = {}): Update {
    this.updates.push({ id: randomUUID(), type, status: 'InProgress', ask });
    return this.updates.at(-1);
  }

  /** Really moves the sandbox. A custom AMI is taken to hold the cluster's version. */
  async succeed() {
    const update = this.current;
    if (update.type === 'VersionUpdate') {
      const { version = this.cluster.fields.version, launchTemplate } = update.ask;
      await this.upgrade(version);
      Object.assign(this.fields, { version }, launchTemplate && { launchTemplate });
    }
    update.status = 'Successful';
  }

  fail(...errors: object[]) {
    Object.assign(this.current, { status: 'Failed', errors });
  }

  describe() {
    return { ...this.fields, status: this.current && !this.isStatusLate ? 'UPDATING' : 'ACTIVE' };
  }

  async request(ask: Ask) {
    this.asks.push(ask);
    const repeated = this.updates.find((update) => update.ask.clientRequestToken === ask.clientRequestToken);
    if (repeated) return answerWith(repeated);
    if (this.current) return refusal(409, 'ResourceInUseException', `Update ${this.current.id} is in progress`);
    const invalid = this.whatIsInvalid(ask);
    if (invalid) return refusal(400, 'InvalidParameterException', invalid);
    const update = this.begin('VersionUpdate', ask);
    await this.beforeAnswer?.();
    return answerWith(update);
  }

  private whatIsInvalid({ version, launchTemplate }: Ask) {
    if (launchTemplate?.id && launchTemplate.name) return 'Give a launch template id or a name, not both';
    if (version && this.fields.amiType === 'CUSTOM') return 'A custom AMI takes no Kubernetes version';
    const minor = Number(this.fields.version.split('.')[1]);
    const allowed = this.cluster ? [this.fields.version, this.cluster.fields.version] : [`1.${minor + 1}`];
    return version && !allowed.includes(version) ? `Version ${version} is not allowed` : undefined;
  }
}

export class EksStandIn {
  readonly #resources = new Map<string, Resource>();
  /** Answers that take the place of the usual ones, by cluster name. */
  readonly overrides = new Map<string, object>();

  constructor(private readonly sandbox: Sandbox) {}

  addCluster(name: string, authority: string): Resource {
    const fields = {
      name,
      version: /\d+\.\d+/.exec(this.sandbox.versions.server)[0],
      endpoint: 'https://0123456789ABCDEF.gr7.eu-west-1.eks.amazonaws.com',
      certificateAuthority: { data: Buffer.from(authority).toString('base64') },
    };
    this.#resources.set(name, new Resource(fields, (version) => this.sandbox.upgradeControlPlane(version)));
    return this.#resources.get(name);
  }

  /** With one node of its own, at 1.33. */
  async addGroup(cluster: string, name: string, fields = {}): Promise<Resource> {
    await this.sandbox.addNodes({ prefix: name, version: '1.33', labels: { [GROUP_LABEL]: name } });
    const roll = (version: string) => this.sandbox.rollPool(`${GROUP_LABEL}=${name}`, version);
    const all = { nodegroupName: name, version: '1.33', amiType: 'AL2023_x86_64_STANDARD', ...fields };
    this.#resources.set(`${cluster}/${name}`, new Resource(all, roll, this.#resources.get(cluster)));
    return this.#resources.get(`${cluster}/${name}`);
  }

  /** For `WebServers.start`. Only a POST has a body. */
  readonly answer = ({ url, body }: { url: string; body: string }) => {
    const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
    const [, cluster, group = searchParams.get('nodegroupName'), action, id] = ROUTE.exec(pathname) ?? [];
    if (this.overrides.has(cluster)) return this.overrides.get(cluster);
    const resource = this.#resources.get(group ? `${cluster}/${group}` : cluster);
    if (!resource) return refusal(404, 'ResourceNotFoundException', `Nothing found for name: ${group ?? cluster}.`);
    if (body) return resource.request(JSON.parse(body));
    if (!action) return JSON.stringify({ [group ? 'nodegroup' : 'cluster']: resource.describe() });
    if (!id) return JSON.stringify({ updateIds: resource.updates.map((update) => update.id) });
    const update = resource.updates.find((each) => each.id === id);
    return update ? answerWith(update) : refusal(404, 'ResourceNotFoundException', `No update ${id}.`);
  };
}

function answerWith({ ask, ...update }: Update): string {
  const params = [
    { type: 'Version', value: ask.version },
    { type: 'LaunchTemplateVersion', value: ask.launchTemplate?.version },
  ].filter(({ value }) => value);
  return JSON.stringify({ update: { ...update, params } });
}
