{{- $own := .Values.codecServer | default dict }}
{{- if $own.enabled }}
{{- $it := dict "root" . "component" "codec" "key" "codecServer" "own" $own "port" 8081 }}
{{- $keys := required "codecServer needs encryption.keysSecret." (.Values.encryption).keysSecret }}
{{- $token := required "Set codecServer.tokenSecret to a Secret with the key `token`." $own.tokenSecret }}
{{- if not $own.origins }}
{{- fail "Set codecServer.origins to the addresses of Temporal's web UI." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
spec:
  replicas: {{ dig "replicas" 1 $own }}
  selector:
    matchLabels: {{- include "tidegate.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tidegate.selector" $it | nindent 8 }}
      annotations: {{ include "tidegate.podAnnotations" (merge (dict "secrets" (list $token)) $it) }}
    spec:
      automountServiceAccountToken: false
      {{- include "tidegate.pod" $it | nindent 6 }}
      containers:
        - {{ include "tidegate.container" $it | indent 10 | trim }}
          args:
            - codec-server
            - --listen=0.0.0.0:8081
            - {{ printf "--namespace=%v" .Values.temporal.namespace | quote }}
            {{- range $own.origins }}
            - {{ printf "--origin=%s" . | quote }}
            {{- end }}
          ports:
            - { name: http, containerPort: 8081 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          env:
            - { name: TIDEGATE_CODEC_TOKEN, valueFrom: { secretKeyRef: { name: {{ $token | quote }}, key: token } } }
            {{- include "tidegate.env" $it | nindent 12 }}
          volumeMounts: {{- include "tidegate.mounts" $it | nindent 12 }}
---
{{ include "tidegate.service" $it }}
---
{{ include "tidegate.ingress" (merge (dict "paths" (list "/")) $it) }}
---
{{ include "tidegate.networkPolicy" (merge (dict "callsNobody" true "caller" (and ($own.ingress).enabled "codecServer.ingress")) $it) }}
{{- end }}
