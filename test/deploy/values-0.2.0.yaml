# The values of release 0.2.0, which `helm upgrade --reuse-values` passes in place of the defaults.
image:
  repository: ''
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

temporal:
  address: ''
  namespace: default
  taskQueue: tidegate
  apiKeySecret: ''
  tls:
    enabled: false
    clientSecret: ''
    caSecret: ''
    serverName: ''

serviceAccount:
  create: true
  name: ''
  annotations: {}

rbac:
  create: true
  nodes:
    enabled: true
    jobNamespaces: [kube-system]
    jobSecrets: []
    deletePods: false
  controlPlane:
    readReleases: false
  karpenter: false
  releases:
    namespaces: []
    clusterRole: admin
    clusterAdmin: false
  gitops:
    flux: false
    argocdNamespaces: []
    namespaces: []
    secrets: []
  extraRules: []

worker:
  replicas: 2
  allowCommands: false
  logLevel: info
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
  secret: ''
  operators: []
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
