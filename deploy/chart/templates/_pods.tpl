{{/* What the worker and chatops share. Each of these takes root and component. */}}

{{- define "tidegate.selector" -}}
{{ include "tidegate.labels" .root }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "tidegate.metadata" -}}
name: {{ include "tidegate.name" .root }}-{{ .component }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "tidegate.selector" . | nindent 2 }}
{{- end }}

{{/* By maxUnavailable, so that even a single replica can be drained. */}}
{{- define "tidegate.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tidegate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tidegate.selector" . | nindent 6 }}
{{- end }}

{{/* Ends in the list of volumes. */}}
{{- define "tidegate.pod" -}}
{{- $own := get .root.Values .component -}}
enableServiceLinks: false
terminationGracePeriodSeconds: {{ $own.terminationGracePeriodSeconds }}
priorityClassName: {{ $own.priorityClassName | quote }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {{- include "tidegate.selector" . | nindent 14 }}
volumes:
  - { name: home, emptyDir: {} }
  - { name: tmp, emptyDir: {} }
  {{- with .root.Values.temporal.tls.clientSecret }}
  - { name: temporal-client, secret: { secretName: {{ . | quote }} } }
  {{- end }}
  {{- with .root.Values.temporal.tls.caSecret }}
  - { name: temporal-ca, secret: { secretName: {{ . | quote }}, items: [{ key: ca.crt, path: ca.crt }] } }
  {{- end }}
  {{- range $own.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "tidegate.container" -}}
{{- $own := get .root.Values .component }}
{{- $image := .root.Values.image -}}
name: {{ .component }}
image: "{{ required "Set image.repository to where you pushed the image." $image.repository }}:{{ $image.tag | default .root.Chart.AppVersion }}"
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson $own.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
startupProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: { path: /healthz, port: http }
  timeoutSeconds: 10
  periodSeconds: 20
  failureThreshold: 6
{{- end }}

{{- define "tidegate.mounts" -}}
- { name: home, mountPath: /var/lib/tidegate }
- { name: tmp, mountPath: /tmp }
{{- if .root.Values.temporal.tls.clientSecret }}
- { name: temporal-client, mountPath: /etc/temporal/client, readOnly: true }
{{- end }}
{{- if .root.Values.temporal.tls.caSecret }}
- { name: temporal-ca, mountPath: /etc/temporal/ca, readOnly: true }
{{- end }}
{{- range (get .root.Values .component).volumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "tidegate.env" -}}
{{- $temporal := .root.Values.temporal -}}
- { name: TEMPORAL_ADDRESS, value: {{ required "Set temporal.address, as HOST:PORT." $temporal.address | quote }} }
- { name: TEMPORAL_NAMESPACE, value: {{ $temporal.namespace | quote }} }
- { name: TIDEGATE_TASK_QUEUE, value: {{ $temporal.taskQueue | quote }} }
{{- with $temporal.apiKeySecret }}
- { name: TEMPORAL_API_KEY, valueFrom: { secretKeyRef: { name: {{ . | quote }}, key: api-key } } }
{{- end }}
{{- if $temporal.tls.enabled }}
- { name: TEMPORAL_TLS, value: 'true' }
{{- end }}
{{- if $temporal.tls.clientSecret }}
- { name: TEMPORAL_TLS_CLIENT_CERT_PATH, value: /etc/temporal/client/tls.crt }
- { name: TEMPORAL_TLS_CLIENT_KEY_PATH, value: /etc/temporal/client/tls.key }
{{- end }}
{{- if $temporal.tls.caSecret }}
- { name: TEMPORAL_TLS_SERVER_CA_CERT_PATH, value: /etc/temporal/ca/ca.crt }
{{- end }}
{{- with $temporal.tls.serverName }}
- { name: TEMPORAL_TLS_SERVER_NAME, value: {{ . | quote }} }
{{- end }}
{{- range (get .root.Values .component).env }}
- {{ toJson . }}
{{- end }}
{{- end }}
