apiVersion: v1
kind: Service
metadata:
  name: {{ include "toolcrib.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "toolcrib.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "toolcrib.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
