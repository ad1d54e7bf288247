apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "toolcrib.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "toolcrib.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels:
      {{- include "toolcrib.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "toolcrib.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      # After the delay, running calls get 25 s, and then sources are ended and the last records written.
      terminationGracePeriodSeconds: {{ add .Values.drainDelaySeconds 40 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Gives the pod a first process that collects the orphans of MCP servers that toolcrib starts.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "toolcrib.selector" . | nindent 14 }}
      containers:
        - name: toolcrib
          image: "{{ required "Set image.repository to where you pushed the image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args: [serve, --host, 0.0.0.0, --config, /config/toolcrib.yaml, --data, /data/toolcrib]
          ports:
            - { name: http, containerPort: 7420 }
          envFrom:
            - secretRef: { name: {{ include "toolcrib.secret" . }} }
          env:
            # Named, so that a pod does not start without them. It would make a store and an admin token of its own.
            {{- range list "TOOLCRIB_STORE" "TOOLCRIB_ADMIN_TOKEN" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: { name: {{ include "toolcrib.secret" $ }}, key: {{ . }} }
            {{- end }}
            # Commands such as npx write their caches there.
            - { name: HOME, value: /tmp }
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            # The sync of a large source can hold the process for some seconds.
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: { command: [sleep, {{ .Values.drainDelaySeconds | quote }}] }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            # The whole folder, since Kubernetes never updates a file that is mounted by subPath.
            - { name: config, mountPath: /config, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ include "toolcrib.name" . }} }
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
