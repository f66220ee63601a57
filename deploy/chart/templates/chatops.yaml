{{- if .Values.chatops.enabled }}
{{- $it := dict "root" . "component" "chatops" }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
data:
  chat.yaml: {{ toYaml .Values.chatops.config | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.chatops.replicas }}
  selector:
    matchLabels: {{- include "tidegate.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tidegate.selector" $it | nindent 8 }}
      {{- /* The file is read once, so a changed grant must replace the pods. */}}
      annotations: {{ merge (dict "checksum/config" (toJson .Values.chatops.config | sha256sum)) .Values.chatops.podAnnotations | toJson }}
    spec:
      # It faces the outside, and needs nothing of the cluster.
      automountServiceAccountToken: false
      {{- include "tidegate.pod" $it | nindent 6 }}
        - { name: config, configMap: { name: {{ include "tidegate.name" . }}-chatops } }
      containers:
        - {{ include "tidegate.container" $it | indent 10 | trim }}
          args: [chatops, --output=json, '--listen=0.0.0.0:3000', --config=/etc/tidegate/chat.yaml]
          ports:
            - { name: http, containerPort: 3000 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          env:
            {{- with .Values.chatops.operators }}
            - { name: TIDEGATE_CHAT_OPERATORS, value: {{ join "," . | quote }} }
            {{- end }}
            {{- include "tidegate.env" $it | nindent 12 }}
          envFrom:
            - secretRef: { name: {{ required "Set chatops.secret to a Secret with SLACK_SIGNING_SECRET or the like." .Values.chatops.secret | quote }} }
            {{- range .Values.chatops.envFrom }}
            - {{ toJson . }}
            {{- end }}
          volumeMounts:
            - { name: config, mountPath: /etc/tidegate, readOnly: true }
            {{- include "tidegate.mounts" $it | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
spec:
  selector: {{- include "tidegate.selector" $it | nindent 4 }}
  ports:
    - { name: http, port: 3000, targetPort: http }
---
{{ include "tidegate.budget" $it }}
{{- end }}
