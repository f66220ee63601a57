# yaml-language-server: $schema=../docs/plan.schema.json
# Does kured's job: reboots the nodes on which a package has asked for it, one at a time, on weekday nights.
# Something else installs the packages, such as unattended-upgrades. The plan runs until it is aborted.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: reboots
spec:
  follow: { interval: 1h } # Each interval runs one short Job on every node.
  windows:
    - { days: [mon, tue, wed, thu], from: '01:00', to: '05:00', timeZone: Europe/London, minRemaining: 30m }
  steps:
    - name: reboot
      nodes:
        when:
          job:
            image: busybox:1.37
            command: [chroot, /host, test, -f, /var/run/reboot-required]
        job:
          image: busybox:1.37
          # In a minute, so that the Job has ended by then and is not run again after the boot.
          command: [chroot, /host, shutdown, -r, '+1']
        verify: reboot
