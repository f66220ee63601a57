# yaml-language-server: $schema=../docs/plan.schema.json
# Takes an AKS cluster and its node pools to 1.34. The worker needs az, signed in, velero and --allow-commands.
# Not run, against AKS or with az or velero: the flags are those of the Azure CLI's source.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: aks
spec:
  windows:
    - { days: [tue, wed], from: '09:00', to: '15:00', timeZone: Europe/Amsterdam, minRemaining: 1h }
  steps:
    - name: backup
      run:
        command: [sh, -c, 'velero backup create "before-upgrade-$(date +%s)" --wait']
    - name: control-plane
      approval: once
      controlPlane:
        version: &version '1.34'
        command:
          - sh
          - -ec
          # A request may pre-empt a running operation, so this looks first. Exit code 75 says that AKS is busy.
          - |
            state=$(az aks show -g platform -n prod --query provisioningState -o tsv)
            case $state in Succeeded | Failed | Canceled) ;; *) echo "The cluster is $state"; exit 75 ;; esac
            az aks upgrade -g platform -n prod --kubernetes-version "$TIDEGATE_VERSION" --control-plane-only --yes --no-wait
    - name: system
      nodePool:
        selector: kubernetes.azure.com/agentpool=system
        version: *version
        command:
          - sh
          - -ec
          - &upgrade-pool |
            for state in \
              "$(az aks show -g platform -n prod --query provisioningState -o tsv)" \
              "$(az aks nodepool show -g platform --cluster-name prod -n "$1" --query provisioningState -o tsv)"; do
              case $state in Succeeded | Failed | Canceled) ;; '') exit 1 ;; *) echo "AKS is $state"; exit 75 ;; esac
            done
            az aks nodepool upgrade -g platform --cluster-name prod -n "$1" --kubernetes-version "$TIDEGATE_VERSION" --yes --no-wait
          - upgrade-pool
          - system
    - name: soak
      wait: 1h
    - name: general
      nodePool:
        selector: kubernetes.azure.com/agentpool=general
        version: *version
        command: [sh, -ec, *upgrade-pool, upgrade-pool, general]
