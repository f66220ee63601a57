#!/bin/sh
# Usage: etcd-snapshot.sh NODE
# Saves a snapshot of kubeadm's stacked etcd on a control plane node that has etcdctl, and prints where. See kubeadm-ssh.yaml.
set -eu

exec ssh -o BatchMode=yes -o ConnectTimeout=10 -- "$1" sudo sh -s <<'REMOTE'
set -eu
umask 077
pki=/etc/kubernetes/pki/etcd
file=/var/backups/etcd-$(date -u +%Y%m%dT%H%M%SZ).db
ETCDCTL_API=3 etcdctl --endpoints=https://127.0.0.1:2379 --cacert="$pki/ca.crt" \
  --cert="$pki/healthcheck-client.crt" --key="$pki/healthcheck-client.key" snapshot save "$file" </dev/null
sha256sum "$file"
REMOTE
