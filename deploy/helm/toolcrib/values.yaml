image:
  # Required. No image is published: build the repository's Dockerfile, and push it to a registry of yours.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  pullSecrets: []

# Required. The name of a Secret with TOOLCRIB_STORE (a postgres:// URL) and TOOLCRIB_ADMIN_TOKEN. Each of its keys
# becomes a variable, so it also holds TOOLCRIB_ENCRYPTION_KEY and whatever the config reads as ${NAME}.
secret: ''

# toolcrib.yaml. Running pods take a change without a restart, once Kubernetes has updated their files.
config: {}
# More files beside it, such as manifests: each name with its text.
files: {}

replicas: 2
# How many pods may be taken away at once, as when a node is drained.
maxUnavailable: 1
# How long a pod goes on serving after it was told to stop, so that every load balancer drops it first.
drainDelaySeconds: 5

resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 1Gi }

service:
  type: ClusterIP
  port: 7420

serviceMonitor:
  enabled: false
  # The key in the Secret that holds an operator's token. The role viewer is enough.
  tokenKey: METRICS_TOKEN
  interval: 15s
  labels: {}

env: []
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
