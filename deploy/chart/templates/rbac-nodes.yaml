{{- if .Values.rbac.create }}
{{- $nodes := .Values.rbac.nodes }}
{{- if $nodes.enabled }}
{{ include "tidegate.boundRole" (dict "root" . "purpose" "nodes") }}
rules:
  - { apiGroups: [''], resources: [nodes], verbs: [patch] }
  - { apiGroups: [''], resources: [pods/eviction], verbs: [create] }
  # Optional: with these a drain knows which pods a local volume pins, and which volumes are still attached.
  - { apiGroups: [''], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get] }
  - { apiGroups: [''], resources: [persistentvolumes], verbs: [list] }
  - { apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch] }
  {{- if $nodes.deletePods }}
  - { apiGroups: [''], resources: [pods], verbs: [delete] }
  {{- end }}
---
{{ include "tidegate.boundRole" (dict "root" . "purpose" "node-events" "namespace" "default") }}
rules:
  - { apiGroups: [''], resources: [events], verbs: [create] }
---
{{ include "tidegate.boundRole" (dict "root" . "purpose" "node-leases" "namespace" "kube-node-lease") }}
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch] }
{{- range uniq $nodes.jobNamespaces }}
---
{{ include "tidegate.boundRole" (dict "root" $ "purpose" "jobs" "namespace" .) }}
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, delete] }
  - { apiGroups: [''], resources: [pods/log], verbs: [get] }
  {{- with $nodes.jobSecrets }}
  - { apiGroups: [''], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [get] }
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
