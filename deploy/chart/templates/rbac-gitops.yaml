{{- if .Values.rbac.create }}
{{- /* With `helm upgrade --reuse-values`, an earlier release's values lack this key. */}}
{{- $gitops := .Values.rbac.gitops | default dict }}
{{- if or $gitops.flux $gitops.argocdNamespaces }}
{{ include "tidegate.boundRole" (dict "root" . "purpose" "gitops") }}
rules:
  # For the preflight, and the readiness of a chart's own CRDs.
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch] }
  {{- if $gitops.flux }}
  - { apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get, list, watch, patch] }
  - { apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [get, list, watch, patch] }
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories, helmrepositories, helmcharts, buckets]
    verbs: [get, list, watch, patch]
  - { apiGroups: [source.toolkit.fluxcd.io], resources: [externalartifacts], verbs: [get, list, watch] }
  - { apiGroups: [source.extensions.fluxcd.io], resources: [artifactgenerators], verbs: [get, list, watch, patch] }
  {{- end }}
{{- end }}
{{- range uniq ($gitops.argocdNamespaces | default list) }}
---
{{ include "tidegate.boundRole" (dict "root" $ "purpose" "argocd" "namespace" .) }}
rules:
  - { apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, watch, patch] }
  - { apiGroups: [argoproj.io], resources: [applicationsets], verbs: [get, patch] }
  - { apiGroups: [argoproj.io], resources: [appprojects], verbs: [get, list, watch] }
  # For the sync windows of global projects.
  - { apiGroups: [''], resources: [configmaps], resourceNames: [argocd-cm], verbs: [get] }
{{- end }}
{{- range uniq ($gitops.namespaces | default list) }}
---
{{ include "tidegate.binding" (dict "root" $ "name" (printf "%s:gitops:view" (include "tidegate.globalName" $)) "role" "view" "namespace" .) }}
{{- if $gitops.flux }}
---
{{ include "tidegate.boundRole" (dict "root" $ "purpose" "helm-records" "namespace" .) }}
rules:
  - { apiGroups: [''], resources: [secrets], verbs: [get, list, watch] }
{{- end }}
{{- end }}
{{- range uniq ($gitops.secrets | default list) }}
{{- if not (regexMatch "^[a-z0-9-]+/[a-z0-9.-]+$" .) }}
{{- fail (printf "rbac.gitops.secrets: %q does not name a Secret. Write it as namespace/name." .) }}
{{- end }}
---
{{ include "tidegate.boundRole" (dict "root" $ "purpose" (printf "secret:%s" (base .)) "namespace" (dir .)) }}
rules:
  - { apiGroups: [''], resources: [secrets], resourceNames: [{{ base . | quote }}], verbs: [get] }
{{- end }}
{{- end }}
