# yaml-language-server: $schema=../docs/plan.schema.json
# Takes Kubernetes on Talos to v1.34.3, which needs Talos 1.11 or later; it leaves the OS alone. The worker needs talosctl,
# TALOSCONFIG and --allow-commands, and Talos must resolve the nodes' names.
# Not run: the flags are those of talosctl 1.12.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: talos
spec:
  windows:
    - { days: [sat], from: '09:00', to: '15:00', timeZone: Europe/Berlin, minRemaining: 30m }
  steps:
    - name: backup
      run:
        command: [sh, -c, 'talosctl --nodes cp-1 etcd snapshot "/var/backups/etcd-$(date +%s).snapshot"']
    - name: control-plane # Without the kubelets, so that each is drained and gated below.
      approval: once
      controlPlane:
        version: &version v1.34.3
        command: [sh, -c, 'talosctl --nodes cp-1 upgrade-k8s --to "${TIDEGATE_VERSION#v}" --upgrade-kubelet=false']
    - name: control-plane-kubelets
      nodes:
        selector: node-role.kubernetes.io/control-plane
        version: *version
        command: &kubelet
          - sh
          - -ec
          - |
            talosctl --nodes "$TIDEGATE_NODE" patch machineconfig --mode no-reboot \
              --patch "machine: {kubelet: {image: 'ghcr.io/siderolabs/kubelet:$TIDEGATE_VERSION'}}"
    - name: soak
      wait: 30m
    - name: workers
      nodes:
        selector: '!node-role.kubernetes.io/control-plane'
        version: *version
        command: *kubelet
