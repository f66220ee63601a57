/** The version of each program that is installed when PATH has none. */
export const PINNED_VERSIONS = {
  temporal: '1.7.0',
  helm: '4.2.0',
  etcd: '3.4.16',
  etcdctl: '3.4.16',
  'kube-apiserver': '1.34.3',
  'kube-controller-manager': '1.34.3',
  'kube-scheduler': '1.34.3',
  kubectl: '1.34.3',
  kubelet: '1.34.3',
  prometheus: '2.34.0',
  'docker-compose': '5.5.1',
  cosign: '3.0.4',
  kustomize: '5.8.1',
};

export type ProgramName = keyof typeof PINNED_VERSIONS;

export interface Program {
  name: ProgramName;
  version: string;
}

export interface Download {
  url: string;
  checksumsUrl: string;
  /** The program's path inside the archive; absent when the download is the program itself. */
  member?: string;
}

export const CONDA_PACKAGES: Record<ProgramName, string> = {
  temporal: 'temporalio-cli',
  helm: 'kubernetes-helm',
  etcd: 'etcd',
  etcdctl: 'etcd',
  'kube-apiserver': 'kubernetes-server',
  'kube-controller-manager': 'kubernetes-server',
  'kube-scheduler': 'kubernetes-server',
  kubectl: 'kubernetes-client',
  kubelet: 'kubernetes-node',
  prometheus: 'prometheus',
  'docker-compose': 'docker-compose',
  cosign: 'cosign',
  kustomize: 'kustomize',
};

/** Where the program's makers publish it for this machine. */
export function downloadOf({ name, version }: Program): Download {
  const os = process.platform;
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  switch (name) {
    case 'temporal': {
      const release = githubRelease('temporalio/cli', version);
      const url = `${release}/temporal_cli_${version}_${os}_${arch}.tar.gz`;
      return { url, checksumsUrl: `${release}/checksums.txt`, member: name };
    }
    case 'helm': {
      const url = `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`;
      return { url, checksumsUrl: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    }
    case 'etcd':
    case 'etcdctl': {
      const release = githubRelease('etcd-io/etcd', version);
      const folder = `etcd-v${version}-${os}-${arch}`;
      return { url: `${release}/${folder}.tar.gz`, checksumsUrl: `${release}/SHA256SUMS`, member: `${folder}/${name}` };
    }
    case 'prometheus': {
      const release = githubRelease('prometheus/prometheus', version);
      const folder = `prometheus-${version}.${os}-${arch}`;
      const url = `${release}/${folder}.tar.gz`;
      return { url, checksumsUrl: `${release}/sha256sums.txt`, member: `${folder}/prometheus` };
    }
    case 'docker-compose': {
      const machine = arch === 'amd64' ? 'x86_64' : 'aarch64';
      const url = `${githubRelease('docker/compose', version)}/docker-compose-${os}-${machine}`;
      return { url, checksumsUrl: `${url}.sha256` };
    }
    case 'cosign': {
      const release = githubRelease('sigstore/cosign', version);
      return { url: `${release}/cosign-${os}-${arch}`, checksumsUrl: `${release}/cosign_checksums.txt` };
    }
    case 'kustomize': {
      const release = `https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v${version}`;
      const url = `${release}/kustomize_v${version}_${os}_${arch}.tar.gz`;
      return { url, checksumsUrl: `${release}/checksums.txt`, member: name };
    }
    default: {
      const url = `https://dl.k8s.io/release/v${version}/bin/${os}/${arch}/${name}`;
      return { url, checksumsUrl: `${url}.sha256` };
    }
  }
}

function githubRelease(repository: string, version: string): string {
  return `https://github.com/${repository}/releases/download/v${version}`;
}
