image:
  # Required. No image is published: build the Dockerfile, and push it where your cluster can pull it.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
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
  # Whoever can start a workflow can then run programs in the pod.
  allowCommands: false
  logLevel: info
  # A running helm is waited for, and may take three times its step's `timeout`: 30 minutes by default.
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
