{{- define "tidegate.name" -}}
{{- ternary .Release.Name (printf "%s-tidegate" .Release.Name) (contains "tidegate" .Release.Name) | trunc 54 | trimSuffix "-" }}
{{- end }}

{{/* For objects outside the release's namespace, which two releases of one name must not share. */}}
{{- define "tidegate.globalName" -}}
{{ include "tidegate.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "tidegate.account" -}}
{{- if .Values.serviceAccount.create }}
{{- .Values.serviceAccount.name | default (include "tidegate.name" .) }}
{{- else }}
{{- required "Set serviceAccount.name, or serviceAccount.create." .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{/* Tidegate knows its own hosts by this name, and upgrades them last and alone. */}}
{{- define "tidegate.labels" -}}
app.kubernetes.io/name: tidegate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes root, role, and optionally kind, name and namespace. Without a namespace it binds in all. */}}
{{- define "tidegate.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ .name | default .role | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "tidegate.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind | default "ClusterRole" }}
  name: {{ .role | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tidegate.account" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* A role and its binding. Takes root, purpose, and optionally namespace. Its rules follow. */}}
{{- define "tidegate.boundRole" -}}
{{- $role := printf "%s:%s" (include "tidegate.globalName" .root) .purpose }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{ include "tidegate.binding" (dict "root" .root "role" $role "kind" $kind "namespace" .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $role | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "tidegate.labels" .root | nindent 4 }}
{{- end }}
