# yaml-language-server: $schema=../docs/plan.schema.json
# Upgrades Rook's two charts in lockstep: for each minor, the operator and then the cluster, while Ceph is healthy.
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
          release:
            <<: *rook
            name: rook-ceph-cluster
            chart: rook-ceph-cluster
