import { stringify } from 'yaml';
import { tarball } from './archive.js';

export interface Chart {
  name: string;
  version: string;
  /** Default: the version. */
  appVersion?: string;
  kubeVersion?: string;
  /** More fields for Chart.yaml and the index, such as `deprecated`. */
  metadata?: Record<string, unknown>;
  /** Laid over DEFAULT_VALUES in values.yaml: `{ ready: false }` makes a version whose pods never become Ready. */
  values?: Record<string, unknown>;
  /** Replace the default templates, by their names in templates/. */
  templates?: Record<string, string>;
  /** Added last, by their paths in the chart: `crds/widget.yaml`, `values.schema.json`, `templates/extra.yaml`. */
  files?: Record<string, string>;
}

/** `start`, `ready` and `fail` are the pods' settings. `testFailure` is a message that the test logs as it fails. */
export const DEFAULT_VALUES = { replicas: 1, start: '0s', ready: true, fail: '', testFailure: '', nodeSelector: {} };

/** The Deployment RELEASE, the ConfigMap RELEASE (`version`, and `values` as JSON) and the test pod RELEASE-test. */
export const DEFAULT_TEMPLATES = {
  'deployment.yaml': `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: { app: {{ .Release.Name | quote }} }
  template:
    metadata:
      labels: { app: {{ .Release.Name | quote }} }
      annotations:
        sandbox/start: {{ .Values.start | quote }}
        sandbox/ready: {{ .Values.ready | quote }}
        sandbox/fail: {{ .Values.fail | quote }}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      containers:
        - name: app
          image: sandbox/app:{{ .Chart.Version | replace "+" "_" }}
`,
  'configmap.yaml': `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
`,
  'test.yaml': `apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations:
    helm.sh/hook: test
    sandbox/log: testing {{ .Chart.Name }} {{ .Chart.Version }}
    sandbox/fail: {{ .Values.testFailure | quote }}
spec:
  restartPolicy: Never
  nodeSelector: {{ toJson .Values.nodeSelector }}
  containers:
    - name: test
      image: sandbox/test
`,
};

export function metadataOf({ name, version, appVersion = version, kubeVersion, metadata }: Chart): object {
  return { apiVersion: 'v2', name, version, appVersion, kubeVersion, ...metadata };
}

/** What `helm package` would make of it. */
export function packageChart(chart: Chart): Buffer {
  const templates = Object.entries(chart.templates ?? DEFAULT_TEMPLATES);
  const files = {
    'Chart.yaml': stringify(metadataOf(chart), { version: '1.1' }),
    'values.yaml': stringify({ ...DEFAULT_VALUES, ...chart.values }, { version: '1.1' }),
    ...Object.fromEntries(templates.map(([name, text]) => [`templates/${name}`, text])),
    ...chart.files,
  };
  return tarball(Object.fromEntries(Object.entries(files).map(([path, text]) => [`${chart.name}/${path}`, text])));
}
