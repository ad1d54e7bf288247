apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "toolcrib.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "toolcrib.labels" . | nindent 4 }}
data:
  toolcrib.yaml: {{ toYaml .Values.config | quote }}
  {{- range $name, $text := .Values.files }}
  {{ $name | quote }}: {{ $text | quote }}
  {{- end }}
