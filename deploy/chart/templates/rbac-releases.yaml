{{- if .Values.rbac.create }}
{{- $releases := .Values.rbac.releases }}
{{- /* A binding's role cannot be changed, so it is part of the binding's name. */}}
{{- $prefix := printf "%s:releases" (include "tidegate.globalName" .) }}
{{- if $releases.clusterAdmin }}
{{ include "tidegate.binding" (dict "root" . "name" (printf "%s:cluster-admin" $prefix) "role" "cluster-admin") }}
{{- else if $releases.namespaces }}
# Before it touches a release, Tidegate makes sure that Flux does not own it.
{{ include "tidegate.boundRole" (dict "root" . "purpose" "release-owners") }}
rules:
  - { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [list] }
{{- end }}
{{- range uniq $releases.namespaces }}
---
{{ include "tidegate.binding" (dict "root" $ "name" (printf "%s:%s" $prefix $releases.clusterRole) "role" $releases.clusterRole "namespace" .) }}
{{- end }}
{{- end }}
