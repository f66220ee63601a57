# yaml-language-server: $schema=../docs/plan.schema.json
# Upgrades a kubeadm cluster on Debian or Ubuntu over ssh. The worker needs --allow-commands, and a key for each node.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: kubeadm
spec:
  windows:
    - { days: mon-thu, from: '09:00', to: '15:00', timeZone: America/New_York, minRemaining: 30m }
  health:
    strategy: cluster
    stableFor: 1m
  steps:
    - name: snapshot # Its file and checksum are in the report.
      approval: once
      run:
        command: [./etcd-snapshot.sh, cp-1]
    - name: first-control-plane
      nodes:
        selector: kubernetes.io/hostname=cp-1
        version: &version v1.34.3
        command: [./kubeadm-upgrade.sh, '{{node}}', '{{version}}', apply]
    - name: control-plane # cp-1 is at the version by now, so it counts as done.
      delay: 5m
      nodes:
        selector: node-role.kubernetes.io/control-plane
        version: *version
        command: [./kubeadm-upgrade.sh, '{{node}}', '{{version}}', node]
    - name: workers
      nodes:
        selector: '!node-role.kubernetes.io/control-plane'
        version: *version
        concurrency: 2
        command: [./kubeadm-upgrade.sh, '{{node}}', '{{version}}', node]
