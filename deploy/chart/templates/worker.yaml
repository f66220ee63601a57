{{- $it := dict "root" . "component" "worker" }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "tidegate.account" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegate.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  selector:
    matchLabels: {{- include "tidegate.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tidegate.selector" $it | nindent 8 }}
      annotations: {{ toJson .Values.worker.podAnnotations }}
    spec:
      serviceAccountName: {{ include "tidegate.account" . | quote }}
      {{- include "tidegate.pod" $it | nindent 6 }}
      containers:
        - {{ include "tidegate.container" $it | indent 10 | trim }}
          args:
            - worker
            - --output=json
            - --listen=0.0.0.0:9464
            - --log-level={{ .Values.worker.logLevel }}
            {{- if .Values.worker.allowCommands }}
            - --allow-commands
            {{- end }}
          ports:
            - { name: http, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          env:
            - { name: TIDEGATE_NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            {{- include "tidegate.env" $it | nindent 12 }}
          envFrom: {{ toJson .Values.worker.envFrom }}
          volumeMounts: {{- include "tidegate.mounts" $it | nindent 12 }}
---
{{ include "tidegate.budget" $it }}
