import { afterAll } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

export const URL = 'https://git.example.com/ops/fleet.git';

/** An object, a list of documents, or the file's text. */
export type Files = Record<string, object | object[] | string | Buffer>;

const object = (apiVersion: string, kind: string, id: string, rest: object) => {
  const [name, namespace] = id.split('/').reverse();
  return { apiVersion, kind, metadata: { name, namespace }, ...rest };
};

export const CHARTS = object('source.toolkit.fluxcd.io/v1', 'HelmRepository', 'flux-system/charts', {
  spec: { url: 'https://charts.example.com' },
});

export function release(id: string, version: string, spec: object = {}) {
  const sourceRef = { kind: 'HelmRepository', name: 'charts', namespace: 'flux-system' };
  return patchOf(id, { chart: { spec: { chart: 'shop', version, sourceRef } }, ...spec });
}

export function patchOf(id: string, spec: object) {
  return object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', id, { spec });
}

export const pinned = (id: string, version: string) => patchOf(id, { chart: { spec: { version } } });

export function bySource(id: string, source: string, spec: object = {}) {
  const [name, namespace] = source.split('/').reverse();
  return patchOf(id, { chartRef: { kind: 'OCIRepository', name, namespace }, ...spec });
}

export function ociSource(id: string, tag: string) {
  const spec = { url: 'oci://registry.example.com/shop', ref: { tag } };
  return object('source.toolkit.fluxcd.io/v1', 'OCIRepository', id, { spec });
}

export function gitSource(name: string, url: string, branch = 'main') {
  return object('source.toolkit.fluxcd.io/v1', 'GitRepository', `flux-system/${name}`, {
    spec: { url, ref: { branch } },
  });
}

export function applies(name: string, path: string, spec: object = {}) {
  return object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', `flux-system/${name}`, {
    spec: { path, sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...spec },
  });
}

export function application(name: string, targetRevision: string) {
  return object('argoproj.io/v1alpha1', 'Application', `argocd/${name}`, {
    spec: {
      destination: { server: 'https://kubernetes.default.svc', namespace: name },
      source: { repoURL: 'https://charts.example.com', chart: name, targetRevision },
    },
  });
}

export const configMap = (name: string, data: object) => object('v1', 'ConfigMap', `flux-system/${name}`, { data });
export const secret = (name: string, stringData: object) =>
  object('v1', 'Secret', `flux-system/${name}`, { stringData });

/** What `flux bootstrap` leaves in a cluster's folder, and the chart repository. */
export function bootstrapped(folder: string): Files {
  return {
    [`${folder}/flux-system/gotk-sync.yaml`]: [gitSource('flux-system', URL), applies('flux-system', `./${folder}`)],
    [`${folder}/flux-system/kustomization.yaml`]: { resources: ['gotk-sync.yaml'] },
    [`${folder}/charts.yaml`]: CHARTS,
  };
}

export function textOf(content: Files[string]): string | Buffer {
  if (typeof content === 'string' || Buffer.isBuffer(content)) return content;
  return [content]
    .flat()
    .map((it) => stringify(it, { version: '1.1', aliasDuplicateObjects: false }))
    .join('---\n');
}

/** Returns a function that writes files to a new folder, by default a Git checkout. */
export function useCheckouts(): (files: Files, isCheckout?: boolean) => string {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), 'tidegate-checkouts-')));
  afterAll(() => rmSync(parent, { recursive: true }));
  return (files, isCheckout = true) => {
    const root = mkdtempSync(join(parent, 'fleet-'));
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), textOf(content));
    }
    if (isCheckout) git(root, 'init', '--quiet', '--initial-branch=main');
    return root;
  };
}

export function git(root: string, ...args: string[]): string {
  const user = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
  return execFileSync('git', [...user, ...args], { cwd: root, encoding: 'utf8' });
}
