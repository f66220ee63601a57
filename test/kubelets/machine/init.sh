#!/usr/bin/env bash
# A node's first process. Like systemd, it starts whatever /opt/kubelet points at again when the kubelet ends.
set -euo pipefail

containerd --config /opt/machine/containerd.toml >/var/log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do
  kill -0 $!
  sleep 0.1
done
ctr --namespace k8s.io images import /opt/images/images.tar

# The kubelet will not start without the memory controller, so it alone sees it, read-only. The runtime does not,
# which keeps containers under the limit that the test was started with.
mkdir /sys/fs/cgroup/memory
while :; do
  unshare --mount --propagation unchanged sh -ec '
    mount -t cgroup -o memory cgroup /sys/fs/cgroup/memory
    mount -o remount,bind,ro /sys/fs/cgroup/memory
    exec /opt/kubelet/kubelet --config=/opt/machine/kubelet.yaml --kubeconfig=/etc/kubeconfig \
      --address="$0" --node-ip="$0" --oom-score-adj=0' "$(</etc/address)" >>/var/log/kubelet.log 2>&1 || true
  sleep 0.2
done
