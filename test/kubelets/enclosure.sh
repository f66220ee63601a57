#!/usr/bin/env bash
# enclosure.sh BUSYBOX COMMAND...: see enclosure.js. Descriptor 3 is a pipe that closes however the owner ends.
set -euo pipefail

# When a namespace's first process ends, the kernel kills the others, and their mounts and network go with them.
if [ $$ = 1 ]; then
  mount -t tmpfs -o mode=700 "${TMPDIR##*/}" "$TMPDIR"
  "$1" ip link set lo up
  "${@:2}" 3<&- &
  { read -r _ <&3 || exit 130; } &
  wait -n
  exit
fi

clean_up() {
  shopt -s nullglob
  while read -r prefix; do
    for cgroup in "$prefix"*; do find "$cgroup" -depth -type d -delete; done
  done <<<"${ENCLOSURE_CGROUPS:?}"
  rmdir "$TMPDIR"
}

mkdir -m 700 "$TMPDIR"
trap clean_up EXIT
unshare --net --pid --mount --uts --ipc --fork --kill-child --mount-proc bash "$0" "$@"
