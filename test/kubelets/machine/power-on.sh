#!/usr/bin/env bash
# Run in a node's root folder: gives it cgroups, namespaces and mounts of its own, then starts its init.
# power-on.sh SOURCE TARGET...: what to lend it, read-only. HIERARCHIES lists cgroup controllers, as `cpu,cpuacct pids`.
set -euo pipefail
name=$(<etc/hostname)

if [ $$ != 1 ]; then
  while read -r prefix; do
    mkdir "$prefix-$name"
    for file in cpuset.cpus cpuset.mems; do
      if [ -e "${prefix%/*}/$file" ]; then cat "${prefix%/*}/$file" >"$prefix-$name/$file"; fi
    done
    echo $$ >"$prefix-$name/cgroup.procs"
  done <<<"${ENCLOSURE_CGROUPS:?a node runs only inside an enclosure}"
  exec unshare --mount --pid --uts --ipc --cgroup --fork --kill-child bash "$0" "$@"
fi

lend() {
  mkdir -p "$2"
  mount --bind -o ro "$1" "$2"
}

mount --bind "$PWD" "$PWD"
cd "$PWD"
mkdir -p proc sys dev run tmp var/log var/lib outside
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$folder"; done
while [ $# -gt 0 ]; do
  lend "$1" "$2"
  shift 2
done

mount -t proc proc proc
lend proc/sys proc/sys
# The kubelet finds the values that it wants in private files, and could not write the machine's if it tried.
while read -r sysctl; do
  if [ -e "proc/sys/$sysctl" ]; then mount --bind "etc/sysctls/$sysctl" "proc/sys/$sysctl"; fi
done < <(find etc/sysctls -type f -printf '%P\n')

mount -t sysfs -o ro sysfs sys
mount -t tmpfs cgroups sys/fs/cgroup
for hierarchy in $HIERARCHIES; do
  mkdir "sys/fs/cgroup/$hierarchy"
  mount -t cgroup -o "$hierarchy" cgroup "sys/fs/cgroup/$hierarchy"
  for controller in ${hierarchy//,/ }; do
    [ "$controller" = "$hierarchy" ] || ln -s "$hierarchy" "sys/fs/cgroup/$controller"
  done
done

for device in null zero full random urandom tty; do
  touch "dev/$device"
  mount --bind "/dev/$device" "dev/$device"
done
# The kubelet insists on opening the kernel's log, which is none of its business here.
ln -s null dev/kmsg
mkdir dev/shm

opt/runtime/busybox hostname "$name"
opt/runtime/busybox ip address add "$(<etc/address)/32" dev lo
opt/runtime/busybox pivot_root . outside
cd /
export PATH=/opt/runtime:/usr/sbin:/usr/bin
umount --lazy /outside
mount --make-rshared /
mount --make-private /sys/fs/cgroup
exec env -i PATH="$PATH" bash /opt/machine/init.sh
