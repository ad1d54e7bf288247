{{- define "toolcrib.name" -}}
{{- contains "toolcrib" .Release.Name | ternary .Release.Name (printf "%s-toolcrib" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "toolcrib.selector" -}}
app.kubernetes.io/name: toolcrib
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "toolcrib.labels" -}}
{{ include "toolcrib.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "toolcrib.secret" -}}
{{- required "Set secret to the name of a Secret that holds TOOLCRIB_STORE and TOOLCRIB_ADMIN_TOKEN." .Values.secret | quote -}}
{{- end }}
