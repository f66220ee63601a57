{{- $it := dict "root" . "component" "worker" "key" "worker" "own" .Values.worker "port" 9464 }}
{{- $policy := .Values.worker.policy }}
{{- if and $policy .Values.worker.allowCommands }}
{{- fail "worker.policy and worker.allowCommands are both set. List the commands in the policy, and remove allowCommands." }}
{{- end }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "tidegate.account" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
{{- if $policy }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
data:
  policy.yaml: {{ toJson $policy }}
{{- end }}
{{- /*
An old worker may not understand what a new one has written, and only Recreate waits until the old pods have ended.

Helm 4 applies on the server, which cannot drop the rollingUpdate that Kubernetes filled in for an earlier chart, and
refuses Recreate beside it. So that one upgrade applies the Deployment twice: first paused, to take those fields over.
*/}}
{{- $passes := list (dict "paused" false "strategy" (dict "type" "Recreate")) }}
{{- $live := lookup "apps/v1" "Deployment" .Release.Namespace (printf "%s-worker" (include "tidegate.name" .)) }}
{{- range ($live.metadata).managedFields }}
{{- if and (eq .manager "helm") (eq .operation "Apply") $live.spec.strategy.rollingUpdate }}
{{- $passes = prepend $passes (dict "paused" true "strategy" $live.spec.strategy) }}
{{- end }}
{{- end }}
{{- range $pass := $passes }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  paused: {{ $pass.paused }}
  strategy: {{ toJson $pass.strategy }}
  selector:
    matchLabels: {{- include "tidegate.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tidegate.selector" $it | nindent 8 }}
      annotations: {{ include "tidegate.podAnnotations" (merge (dict "files" $policy) $it) }}
    spec:
      serviceAccountName: {{ include "tidegate.account" . | quote }}
      {{- include "tidegate.pod" $it | nindent 6 }}
        {{- if $policy }}
        - { name: tidegate-policy, configMap: { name: {{ include "tidegate.name" . }}-worker } }
        {{- end }}
      containers:
        - {{ include "tidegate.container" $it | indent 10 | trim }}
          args:
            - worker
            - --output=json
            - --listen=0.0.0.0:9464
            - --log-level={{ .Values.worker.logLevel }}
            {{- if .Values.worker.allowCommands }}
            - --allow-commands
            {{- end }}
          ports:
            - { name: http, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          env:
            - { name: TIDEGATE_NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            {{- if $policy }}
            - { name: TIDEGATE_POLICY, value: /etc/tidegate-policy/policy.yaml }
            {{- end }}
            {{- include "tidegate.env" $it | nindent 12 }}
          envFrom: {{ toJson .Values.worker.envFrom }}
          volumeMounts: {{- include "tidegate.mounts" $it | nindent 12 }}
            {{- if $policy }}
            - { name: tidegate-policy, mountPath: /etc/tidegate-policy, readOnly: true }
            {{- end }}
{{- end }}
{{- end }}
---
{{ include "tidegate.networkPolicy" (merge (dict "caller" (and (.Values.podMonitor).enabled "podMonitor")) $it) }}
---
{{ include "tidegate.budget" $it }}
