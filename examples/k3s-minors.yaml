# yaml-language-server: $schema=../docs/plan.schema.json
# Takes k3s from 1.31 to 1.34, one minor at a time: for each, the servers and then the agents.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: k3s
spec:
  windows:
    - { days: [sat, sun], from: '22:00', to: '04:00', timeZone: Europe/Berlin, minRemaining: 20m }
  steps:
    - name: k3s
      for: [v1.32.11+k3s1, v1.33.7+k3s1, v1.34.3+k3s1]
      steps:
        - name: servers
          approval: once # Someone reads the release notes before each minor.
          delay: 5m
          nodes:
            selector: node-role.kubernetes.io/control-plane
            version: '{{item}}'
            drain: cordon-only
            job:
              image: rancher/k3s-upgrade # The version becomes the tag.
              tolerations:
                - operator: Exists
        - name: agents
          nodes:
            selector: '!node-role.kubernetes.io/control-plane'
            version: '{{item}}'
            concurrency: 20%
            taintPending: true
            drain: { timeout: 15m }
            job:
              image: rancher/k3s-upgrade
