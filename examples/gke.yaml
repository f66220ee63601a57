# yaml-language-server: $schema=../docs/plan.schema.json
# Takes a GKE Standard cluster and its node pools to 1.34. The worker needs gcloud with a project, velero and --allow-commands.
# Not run, against GKE or with gcloud or velero: the flags are those of gcloud's reference.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: gke
spec:
  windows:
    - { days: [tue, wed], from: '09:00', to: '15:00', timeZone: Europe/Brussels, minRemaining: 1h }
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
          # GKE takes no request token, so this looks first. Exit code 75 says that it is busy.
          - &upgrade |
            cluster=prod location=europe-west1
            running=$(gcloud container operations list --location "$location" --format 'value(name)' \
              --filter "status!=DONE AND targetLink~'/clusters/$cluster(/|\$)'")
            if [ -n "$running" ]; then echo "GKE is running $running"; exit 75; fi
            gcloud container clusters upgrade "$cluster" --location "$location" \
              --cluster-version "$TIDEGATE_VERSION" --async --quiet "$@"
          - upgrade
          - --master
    - name: system
      nodePool:
        selector: cloud.google.com/gke-nodepool=system
        version: *version
        command: [sh, -ec, *upgrade, upgrade, --node-pool, system]
    - name: soak
      wait: 1h
    - name: general
      nodePool:
        selector: cloud.google.com/gke-nodepool=general
        version: *version
        command: [sh, -ec, *upgrade, upgrade, --node-pool, general]
