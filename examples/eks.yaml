# yaml-language-server: $schema=../docs/plan.schema.json
# Takes an EKS cluster and its managed node groups to 1.34. The worker needs aws, velero and --allow-commands.
# Not run against AWS: the provider is tested with the real aws CLI and a stand-in for EKS. velero was not run.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: eks
spec:
  windows:
    - { days: [tue, wed], from: '09:00', to: '15:00', timeZone: Europe/Dublin, minRemaining: 1h }
  steps:
    - name: backup
      run:
        command: [sh, -c, 'velero backup create "before-upgrade-$(date +%s)" --wait']
    - name: control-plane
      approval: once
      controlPlane:
        version: &version '1.34'
        eks: { cluster: prod, region: eu-west-1 }
    - name: system
      nodePool:
        selector: eks.amazonaws.com/nodegroup=system
        version: *version
        eks: { cluster: prod, region: eu-west-1, nodeGroup: system }
    - name: soak
      wait: 1h
    - name: gpu # A custom AMI: version 7 of its launch template names one with the 1.34 kubelet.
      nodePool:
        selector: eks.amazonaws.com/nodegroup=gpu
        version: *version
        eks: { cluster: prod, region: eu-west-1, nodeGroup: gpu, launchTemplateVersion: 7 }
