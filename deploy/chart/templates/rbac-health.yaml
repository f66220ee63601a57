{{- if .Values.rbac.create }}
# What every plan reads to judge health.
{{ include "tidegate.boundRole" (dict "root" . "purpose" "health") }}
rules:
  - { apiGroups: [''], resources: [namespaces], verbs: [get] }
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch] }
  - { apiGroups: [''], resources: [pods], verbs: [list, watch] }
  - { apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list, watch] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
  # For the preflight of a control plane: requests for deprecated APIs.
  - { nonResourceURLs: [/metrics], verbs: [get] }
  # To tell whether an EKS cluster is this one.
  - { apiGroups: [''], resources: [configmaps], resourceNames: [kube-root-ca.crt], verbs: [get] }
  {{- range .Values.rbac.extraRules }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
