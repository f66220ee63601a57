{{- $it := dict "root" . "component" "worker" }}
{{- $monitor := .Values.podMonitor | default dict }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "tidegate.metadata" (merge (dict "labels" $monitor.labels) $it) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "tidegate.selector" $it | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ $monitor.interval | default "30s" }}
      {{- /* A worker waits up to 8 s for Temporal. */}}
      scrapeTimeout: 10s
{{- end }}
{{- $rule := .Values.prometheusRule | default dict }}
{{- if $rule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "tidegate.metadata" (merge (dict "labels" $rule.labels) $it) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
