{{/* How a component is reached. Each of these takes root, component, own (its values) and port. */}}

{{- define "tidegate.service" -}}
apiVersion: v1
kind: Service
metadata: {{- include "tidegate.metadata" . | nindent 2 }}
spec:
  selector: {{- include "tidegate.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .port }}, targetPort: http }
{{- end }}

{{/* Also takes paths, and key: the name of the component's values. */}}
{{- define "tidegate.ingress" -}}
{{- $ingress := .own.ingress | default dict }}
{{- if $ingress.enabled }}
{{- $host := required (printf "Set %s.ingress.host." .key) $ingress.host -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "tidegate.metadata" . | nindent 2 }}
  annotations: {{ toJson ($ingress.annotations | default dict) }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - { hosts: [{{ $host | quote }}], secretName: {{ . | quote }} }
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          {{- range .paths }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service: { name: {{ include "tidegate.name" $.root }}-{{ $.component }}, port: { name: http } }
          {{- end }}
{{- end }}
{{- end }}

{{/* Also takes key, caller (the value that needs a way in, if it is on) and optionally callsNobody. */}}
{{- define "tidegate.networkPolicy" -}}
{{- $policies := .root.Values.networkPolicy | default dict }}
{{- if $policies.enabled }}
{{- $rules := get $policies .key | default dict }}
{{- if and .caller (not $rules.from) }}
{{- fail (printf "networkPolicy would shut out %s. Name its pods in networkPolicy.%s.from." .caller .key) }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tidegate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tidegate.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if or $rules.egress .callsNobody }}, Egress{{ end }}]
  {{- /* A rule with an empty `from` would admit everyone. */}}
  {{- with $rules.from }}
  ingress:
    - from: {{ toJson . }}
      ports: [{ protocol: TCP, port: {{ $.port }} }]
  {{- end }}
  {{- with $rules.egress }}
  egress:
    - ports: [{ protocol: UDP, port: 53 }, { protocol: TCP, port: 53 }]
    {{- range . }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
