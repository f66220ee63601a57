{{/*
What the components share. Each of these takes root, component, and own (the component's values).
`helm upgrade --reuse-values` passes an earlier release's defaults, so any later value may be missing.
*/}}

{{- define "tidegate.selector" -}}
{{ include "tidegate.labels" .root }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "tidegate.metadata" -}}
name: {{ include "tidegate.name" .root }}-{{ .component }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- merge (include "tidegate.selector" . | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/* The Secrets that reach Temporal. The codec server never calls it, and gets none. */}}
{{- define "tidegate.temporalSecrets" -}}
{{- $temporal := .root.Values.temporal }}
{{- if ne .component "codec" }}
apiKey: {{ $temporal.apiKeySecret | quote }}
client: {{ $temporal.tls.clientSecret | quote }}
ca: {{ $temporal.tls.caSecret | quote }}
{{- end }}
{{- end }}

{{/*
Files and Secrets are read once, so a change to one must replace the pods. Also takes files, and more secrets by name.
*/}}
{{- define "tidegate.podAnnotations" -}}
{{- $names := concat (include "tidegate.temporalSecrets" . | fromYaml | values) (.secrets | default list) }}
{{- $contents := dict }}
{{- range append $names (.root.Values.encryption).keysSecret | compact }}
{{- $_ := set $contents (toString .) (lookup "v1" "Secret" $.root.Release.Namespace (toString .)).data }}
{{- end }}
{{- $sums := dict "checksum/config" (toJson .files | sha256sum) "checksum/secrets" (toJson $contents | sha256sum) }}
{{- merge $sums (.own.podAnnotations | default dict) | toJson }}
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
{{- $own := .own }}
{{- $secrets := include "tidegate.temporalSecrets" . | fromYaml -}}
enableServiceLinks: false
terminationGracePeriodSeconds: {{ dig "terminationGracePeriodSeconds" 30 $own }}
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
  {{- with $secrets.client }}
  - { name: temporal-client, secret: { secretName: {{ . | quote }} } }
  {{- end }}
  {{- with $secrets.ca }}
  - { name: temporal-ca, secret: { secretName: {{ . | quote }}, items: [{ key: ca.crt, path: ca.crt }] } }
  {{- end }}
  {{- with (.root.Values.encryption).keysSecret }}
  - name: tidegate-keys
    secret: { secretName: {{ . | quote }}, items: [{ key: keys, path: keys }] }
  {{- end }}
  {{- range $own.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "tidegate.container" -}}
{{- $image := .root.Values.image }}
{{- $repository := required "Set image.repository to where you pushed the image." $image.repository -}}
name: {{ .component }}
image: "{{ $repository }}:{{ $image.tag | default .root.Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}"
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson .own.resources }}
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
{{- $secrets := include "tidegate.temporalSecrets" . | fromYaml -}}
- { name: home, mountPath: /var/lib/tidegate }
- { name: tmp, mountPath: /tmp }
{{- if $secrets.client }}
- { name: temporal-client, mountPath: /etc/temporal/client, readOnly: true }
{{- end }}
{{- if $secrets.ca }}
- { name: temporal-ca, mountPath: /etc/temporal/ca, readOnly: true }
{{- end }}
{{- if (.root.Values.encryption).keysSecret }}
- { name: tidegate-keys, mountPath: /etc/tidegate-keys, readOnly: true }
{{- end }}
{{- range .own.volumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "tidegate.env" -}}
{{- if (.root.Values.encryption).keysSecret -}}
- { name: TIDEGATE_ENCRYPTION_KEYS_FILE, value: /etc/tidegate-keys/keys }
{{- end }}
{{- if ne .component "codec" }}
{{ include "tidegate.temporalEnv" . }}
{{- end }}
{{- range .own.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "tidegate.temporalEnv" -}}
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
{{- end }}
