{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "toolcrib.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "toolcrib.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The alerts in deploy/prometheus look for the job "toolcrib".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "toolcrib.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials:
          name: {{ include "toolcrib.secret" . }}
          key: {{ .Values.serviceMonitor.tokenKey | quote }}
{{- end }}
