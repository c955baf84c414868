# docs/operations.md has examples, and docs/settings.md every STOPBOX_* variable.

image:
  # Required. Build the Dockerfile and push it to your own registry.
  repository: ""
  # The chart's appVersion by default. It can end in @sha256:...
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Where forges, CI and people reach Stopbox. The ingress serves its host.
publicUrl: ""

# sqlite: one pod with a volume. postgresql: any number of pods; STOPBOX_DATABASE_URL is then one of the secrets.
database: sqlite

# SQLite's volume. It needs a block device, not NFS. Uninstalling keeps it.
persistence:
  size: 2Gi
  storageClass: ""
  existingClaim: ""

web:
  replicas: 1
  # The limit has room for STOPBOX_WORKER_THREADS jobs that each use all of STOPBOX_JOB_MEGABYTES.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2560Mi}

worker:
  # With 0, the web pods run the jobs.
  replicas: 0
  # The limit has room for STOPBOX_WORKER_THREADS jobs that each use all of STOPBOX_JOB_MEGABYTES.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2560Mi}

# How long running jobs get when a pod stops.
stopSeconds: 10

# Variables that are not secret, such as STOPBOX_GITHUB_APP_ID: 123456
settings: {}

# A Secret that you made. It is mounted as files, so a change needs no restart.
existingSecret:
  name: ""
  # Variables and their keys in it, such as STOPBOX_GITHUB_PRIVATE_KEY: private-key.pem
  keys: {}

# Vault, with its Kubernetes login.
vault:
  url: ""
  role: ""
  authMount: kubernetes
  namespace: ""
  # The audience that the role demands, if any.
  audience: ""
  # A ConfigMap whose ca.crt signed Vault's certificate.
  caConfigMap: ""
  # Variables and their references, such as STOPBOX_GITHUB_PRIVATE_KEY: secret/stopbox#private_key
  secrets: {}

# The operator's policy, as in docs/policy.md.
policy: {}

# Recipes by file name, each as text: --set-file 'recipes.my-module\.yml=my-module.yml'
recipes: {}

ingress:
  enabled: false
  className: ""
  annotations: {}
  # The certificate's Secret. Leave it empty if TLS ends before the ingress.
  tlsSecret: ""

metrics:
  # The prometheus.io/* annotations.
  annotations: false
  # For the Prometheus Operator. Every pod is scraped as job="stopbox", which deploy/alerts.yml expects.
  podMonitor:
    enabled: false
    labels: {}

serviceAccount:
  create: true
  # The release's full name by default.
  name: ""
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# For a proxy or a private authority: HTTPS_PROXY, REQUESTS_CA_BUNDLE and the file that it names.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
