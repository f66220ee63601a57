#!/bin/sh
# Usage: harbor-dump.sh DIRECTORY VERSION
# Streams Harbor's internal database to the worker, so that the dump takes no room on the database's volume.
# See harbor.yaml.
set -eu
umask 077

# With the time in the name, a retry after a failed migration keeps the good dump.
file=$1/harbor-$2-$(date -u +%Y%m%dT%H%M%SZ).sql
trap 'rm -f "$file.part"' EXIT
kubectl --namespace=harbor exec harbor-database-0 --container=database -- pg_dumpall --username=postgres >"$file.part"
mv "$file.part" "$file"
