apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: kubelets
  namespace: system-upgrade
spec:
  concurrency: 1
  version: v1.34.3
  nodeSelector:
    matchLabels: { kubernetes.io/os: linux }
  serviceAccountName: system-upgrade
  secrets:
    - { name: licence, path: licence }
  drain: {}
  jobActiveDeadlineSecs: 120
  postCompleteLabels: { example.com/kubelet: $(LATEST_VERSION) }
  upgrade:
    image: localhost/kubelet-upgrade
    args: [upgrade, $(SYSTEM_UPGRADE_NODE_NAME)]
    envs:
      - { name: KUBELET_LINK, value: /opt/kubelet }
    volumes:
      - { name: releases, source: /opt/releases, destination: /releases }
