# yaml-language-server: $schema=../docs/plan.schema.json
# Patches and reboots every Debian or Ubuntu node, from the second Saturday of the month.
# The step has no version, so a run does each node once. Start the plan again each month, at any time: it waits.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: os-patch
spec:
  windows:
    - { cron: '0 1 * * sat#2', duration: 28h, timeZone: Europe/London, minRemaining: 30m }
  freezes:
    - { from: 2027-12-10, to: 2028-01-02, timeZone: Europe/London, reason: Year end }
  steps:
    - name: patch
      delay: 5m
      nodes:
        concurrency: 10%
        drain: { timeout: 20m }
        job:
          image: busybox:1.37
          command: [chroot, /host, sh, -ec]
          args:
            - |
              export DEBIAN_FRONTEND=noninteractive
              apt-get update
              apt-get -y -o Dpkg::Options::=--force-confold upgrade --with-new-pkgs
              # In a minute, so that the Job has ended by then and is not run again after the boot.
              shutdown -r +1
          tolerations:
            - operator: Exists
        verify: reboot # A node is done only when it is Ready with a new boot id.
        timeout: 45m
