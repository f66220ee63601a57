{{- if .Values.chatops.enabled }}
{{- $it := dict "root" . "component" "chatops" "key" "chatops" "own" .Values.chatops "port" 3000 }}
{{- $config := deepCopy (.Values.chatops.config | default dict) }}
{{- $plans := .Values.chatops.plans }}
{{- if $plans }}
{{- if $config.plansFolder }}
{{- fail "chatops.plans and chatops.config.plansFolder are both set. Remove one." }}
{{- end }}
{{- $_ := set $config "plansFolder" "/etc/tidegate-plans" }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tidegate.metadata" (dict "root" . "component" "plans") | nindent 2 }}
data:
  {{- range $name, $text := $plans }}
  {{ trimSuffix ".yaml" $name }}.yaml: {{ toJson $text }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tidegate.metadata" $it | nindent 2 }}
data:
  chat.yaml: {{ toYaml $config | quote }}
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
      annotations: {{ include "tidegate.podAnnotations" (merge (dict "files" (list $config $plans) "secrets" (list .Values.chatops.secret)) $it) }}
    spec:
      # It faces the outside, and needs nothing of the cluster.
      automountServiceAccountToken: false
      {{- include "tidegate.pod" $it | nindent 6 }}
        - { name: config, configMap: { name: {{ include "tidegate.name" . }}-chatops } }
        {{- if $plans }}
        - { name: tidegate-plans, configMap: { name: {{ include "tidegate.name" . }}-plans } }
        {{- end }}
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
            {{- if $plans }}
            - { name: tidegate-plans, mountPath: /etc/tidegate-plans, readOnly: true }
            {{- end }}
            {{- include "tidegate.mounts" $it | nindent 12 }}
---
{{ include "tidegate.service" $it }}
---
{{ include "tidegate.ingress" (merge (dict "paths" (list "/slack" "/mattermost" "/commands")) $it) }}
---
{{ include "tidegate.networkPolicy" (merge (dict "caller" (and (.Values.chatops.ingress).enabled "chatops.ingress")) $it) }}
---
{{ include "tidegate.budget" $it }}
{{- end }}
