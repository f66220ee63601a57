# yaml-language-server: $schema=../docs/plan.schema.json
# Takes a Cluster with a ClusterClass to v1.34.3, a pool at a time. The worker needs both contexts, velero and --allow-commands.
# Not run against Cluster API's controllers: the provider is tested with its CRDs and a stand-in. velero was not run.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: cluster-api
spec:
  context: prod
  windows:
    - { days: mon-thu, from: '09:00', to: '15:00', timeZone: Europe/Berlin, minRemaining: 1h }
  steps:
    - name: backup
      run:
        command: [sh, -c, 'velero --kubecontext prod backup create "before-upgrade-$(date +%s)" --wait']
    - name: control-plane # This also holds every pool, so give each one a step below.
      approval: once
      controlPlane:
        version: &version v1.34.3
        clusterApi: { context: management, namespace: clusters, cluster: prod }
    - name: canary
      nodePool:
        selector: node.cluster.x-k8s.io/pool=canary # Cluster API copies labels of this domain from Machines to Nodes.
        version: *version
        clusterApi: { context: management, namespace: clusters, cluster: prod, machineDeployment: canary }
    - name: soak
      wait: 1h
    - name: general
      nodePool:
        selector: node.cluster.x-k8s.io/pool=general
        version: *version
        clusterApi: { context: management, namespace: clusters, cluster: prod, machineDeployment: general }
