#!/bin/sh
# Usage: kubeadm-upgrade.sh NODE VERSION apply|node
# Upgrades one Debian or Ubuntu node whose packages come from pkgs.k8s.io. See kubeadm-ssh.yaml.
set -eu

exec ssh -o BatchMode=yes -o ConnectTimeout=10 -- "$1" sudo sh -s -- "${2#v}" "$3" <<'REMOTE'
set -eu
version=$1
export DEBIAN_FRONTEND=noninteractive

# The script itself arrives on standard input, so no program may read from there.
install_held() {
  apt-get install -y --allow-change-held-packages "$1=$version-*" </dev/null
  apt-mark hold "$1" </dev/null
}

# Each minor has a repository of its own.
sed -i -E "s#/stable:/v1\.[0-9]+/#/stable:/v${version%.*}/#" /etc/apt/sources.list.d/kubernetes.list
apt-get update </dev/null

install_held kubeadm
if [ "$2" = apply ]; then
  kubeadm upgrade apply --yes "v$version" </dev/null
else
  kubeadm upgrade node </dev/null
fi

install_held kubelet
systemctl daemon-reload
systemctl restart kubelet
REMOTE
