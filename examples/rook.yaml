# yaml-language-server: $schema=../docs/plan.schema.json
# Takes Rook's two charts from 1.15 to 1.18: for each minor, the operator and then the cluster, while Ceph is healthy.
# Needs Kubernetes 1.29 and Ceph 18 or later, and no CSI holder pods. Read the breaking changes of each minor:
# https://rook.io/docs/rook/v1.18/Upgrade/rook-upgrade/
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: rook
spec:
  windows:
    - { days: mon-thu, from: '20:00', to: '02:00', timeZone: UTC, minRemaining: 1h }
  health:
    stableFor: 5m # The operator goes on restarting Ceph's daemons after Helm has returned.
    timeout: 2h
    checks:
      - resource:
          apiVersion: ceph.rook.io/v1
          kind: CephCluster
          namespace: rook-ceph
          expr: status.phase == 'Ready' && status.ceph.health == 'HEALTH_OK'
      - resource: # Holds the plan if the pin below would upgrade or downgrade Ceph.
          apiVersion: ceph.rook.io/v1
          kind: CephCluster
          namespace: rook-ceph
          expr: spec.cephVersion.image == 'quay.io/ceph/ceph:v18.2.4'
  steps:
    - name: rook
      for: ['1.16', '1.17', '1.18']
      steps:
        - name: operator
          release: &rook
            name: rook-ceph
            chart: rook-ceph
            namespace: rook-ceph
            repository: https://charts.rook.io/release
            version: '{{item}}.*'
            path: direct
        - name: cluster
          delay: 30m
          health:
            checks:
              - resource: # Waits until the new operator has updated every daemon.
                  apiVersion: apps/v1
                  kind: Deployment
                  namespace: rook-ceph
                  selector: rook_cluster=rook-ceph,rook-version
                  expr: metadata.labels['rook-version'].startsWith('v{{item}}.')
          release:
            <<: *rook
            name: rook-ceph-cluster
            chart: rook-ceph-cluster
            # Chart 1.18 adds parameters, which are immutable. Existing volumes are not affected.
            recreate: [StorageClass/ceph-block, StorageClass/ceph-filesystem]
            # Chart 1.16 moves the default image from Ceph 18 to 19. Pin the one that you run, here and in the check.
            # Upgrade Ceph separately: https://rook.io/docs/rook/v1.18/Upgrade/ceph-upgrade/
            values:
              cephClusterSpec:
                cephVersion: { image: 'quay.io/ceph/ceph:v18.2.4' }
