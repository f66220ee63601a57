image:
  # Required. No image is published: build the Dockerfile, and push it where your cluster can pull it.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  # As sha256:HEX. The digest then decides what runs, and the tag only labels it.
  digest: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

temporal:
  # Required, as HOST:PORT.
  address: ''
  namespace: default
  # One for each cluster.
  taskQueue: tidegate
  # A Secret with the key `api-key`. It turns TLS on.
  apiKeySecret: ''
  tls:
    # For TLS with neither an API key nor any of the following.
    enabled: false
    # A Secret with `tls.crt` and `tls.key`, for mTLS.
    clientSecret: ''
    # A Secret with `ca.crt`, for a server that a private authority has signed.
    caSecret: ''
    serverName: ''

encryption:
  # A Secret whose key `keys` holds ID:BASE64,... Every pod gets it. See docs/encryption.md.
  keysSecret: ''

serviceAccount:
  create: true
  # Default: the release's full name.
  name: ''
  annotations: {}

rbac:
  # Reading nodes, pods and workloads in every namespace, which every plan needs, and the parts below.
  create: true
  nodes:
    # Patching nodes, evicting pods, and reading about their volumes.
    enabled: true
    # Where Jobs may be created, for upgrades, hooks and `run` steps. The namespaces must exist.
    # A privileged Job is root on its node, so this is as good as cluster-admin. With [], only commands can upgrade nodes.
    jobNamespaces: [kube-system]
    # The Secrets that Jobs use in those namespaces. They are read to redact the Jobs' logs.
    jobSecrets: []
    # For `drain.disableEviction`.
    deletePods: false
  controlPlane:
    # Reading every Secret, since Helm keeps releases in Secrets. The preflight then finds those that use removed APIs.
    readReleases: false
  # Deleting NodeClaims, and holding the drift of NodePools, for `replace: karpenter`.
  karpenter: false
  releases:
    # Helm needs every right that a chart's objects need, and the Secrets in which it keeps releases.
    # These namespaces, which must exist, get `clusterRole`: enough for a chart that stays inside its namespace.
    namespaces: []
    clusterRole: admin
    # Makes the worker cluster-admin, which charts with CRDs, ClusterRoles or webhooks need.
    clusterAdmin: false
  # For steps with `via`, which leave the writing to Flux or Argo CD.
  gitops:
    # Reading Flux's objects in every namespace, and patching them, to ask for a reconcile. A patch can do whatever Flux may.
    flux: false
    # Where Argo CD's Applications and AppProjects are: reading, refreshing and syncing them.
    argocdNamespaces: []
    # The releases' namespaces, which must exist, get the `view` role. With `flux`, their Secrets are read too, for Helm's records.
    namespaces: []
    # The Secrets of `via.git`, as NAMESPACE/NAME.
    secrets: []
  # More rules for every namespace, such as `get` and `list` for a `resource` check.
  extraRules: []

worker:
  # Two, so that one carries on while the other's node is drained.
  replicas: 2
  # Whoever can start a workflow can then run programs in the pod. With a policy, list the commands there instead.
  allowCommands: false
  # The text of a WorkerPolicy, as from --set-file worker.policy=policy.yaml. See docs/policy.md.
  policy: ''
  logLevel: info
  # A running helm is waited for, and may take three times its step's `timeout`: 30 minutes by default.
  # An update starts the new workers only after that wait.
  terminationGracePeriodSeconds: 1860
  resources:
    requests: { cpu: 100m, memory: 512Mi }
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations:
    prometheus.io/scrape: 'true'
    prometheus.io/port: '9464'
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []

chatops:
  enabled: false
  # Required when enabled: a Secret whose keys are variables, such as SLACK_SIGNING_SECRET.
  secret: ''
  # As in slack:U0123ABCD. Nobody else may change anything, unless `config` has a grant for them.
  operators: []
  # The file of `tidegate chatops --config`.
  config: {}
  # The plans that chat may start, as NAME: TEXT, or from --set-file chatops.plans.NAME=plan.yaml.
  plans: {}
  ingress:
    enabled: false
    # Required when enabled.
    host: ''
    className: ''
    # A Secret with the host's certificate.
    tlsSecret: ''
    annotations: {}
  replicas: 2
  terminationGracePeriodSeconds: 30
  resources:
    requests: { cpu: 50m, memory: 192Mi }
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []

# Decrypts payloads for Temporal's web UI. It needs encryption.keysSecret.
codecServer:
  enabled: false
  # Required when enabled: a Secret with the key `token`. Whoever has the token can read every plan.
  tokenSecret: ''
  # Required when enabled: the web UI's addresses, as in https://temporal.example.com.
  origins: []
  # The token is part of each request's path, so turn the access log off.
  ingress:
    enabled: false
    # Required when enabled.
    host: ''
    className: ''
    # A Secret with the host's certificate.
    tlsSecret: ''
    annotations: {}
  replicas: 1
  terminationGracePeriodSeconds: 30
  resources:
    requests: { cpu: 20m, memory: 128Mi }
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
podMonitor:
  enabled: false
  labels: {}
  # 10s or more.
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}

# `from` lists the peers that may call a component; with [], none may.
# `egress` lists the rules for what it may call, to which DNS is added; with [], it may call anything.
networkPolicy:
  enabled: false
  worker:
    from: []
    egress: []
  chatops:
    from: []
    egress: []
  # It may call nothing.
  codecServer:
    from: []
