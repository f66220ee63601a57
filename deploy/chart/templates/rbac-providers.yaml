{{- if .Values.rbac.create }}
{{- /* With `helm upgrade --reuse-values`, an earlier release's values lack this key. */}}
{{- if (.Values.rbac.controlPlane).readReleases }}
{{ include "tidegate.boundRole" (dict "root" . "purpose" "all-releases") }}
rules:
  - { apiGroups: [''], resources: [secrets], verbs: [get, list] }
{{- end }}
{{- if .Values.rbac.karpenter }}
---
{{ include "tidegate.boundRole" (dict "root" . "purpose" "karpenter") }}
rules:
  - { apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, delete] }
  - { apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, list, patch] }
{{- end }}
{{- end }}
