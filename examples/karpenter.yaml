# yaml-language-server: $schema=../docs/plan.schema.json
# Takes an EKS cluster whose workers are Karpenter's to 1.34. Drift is held until Tidegate has replaced the nodes.
# Not run against AWS or Karpenter: it is tested with Karpenter's real CRDs and a stand-in for its controller.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: karpenter
spec:
  windows:
    - { days: [tue, wed], from: '09:00', to: '15:00', timeZone: Europe/Dublin, minRemaining: 30m }
  silence:
    url: http://alertmanager.monitoring:9093
    matchers: ['node="{{node}}"']
  steps:
    - name: control-plane
      approval: once
      controlPlane:
        version: &version '1.34'
        eks: { cluster: prod, region: eu-west-1 }
    - name: system # Karpenter itself runs here.
      nodePool:
        selector: eks.amazonaws.com/nodegroup=system
        version: *version
        eks: { cluster: prod, region: eu-west-1, nodeGroup: system }
    - name: workers # The EC2NodeClass must select its AMI by an alias, which follows the control plane.
      nodes:
        selector: karpenter.sh/nodepool
        version: *version
        concurrency: 10%
        replace: karpenter
    - name: soak
      wait: 2h
