apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "toolcrib.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "toolcrib.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "toolcrib.selector" . | nindent 6 }}
