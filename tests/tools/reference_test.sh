#!/usr/bin/env bash
# Fails if docs/reference is not what the program given as $1 writes.
set -euo pipefail

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
"$1" pages "$fresh"
if ! diff -ru docs/reference "$fresh"; then
  echo "docs/reference is stale: run 'make docs', and commit the result" >&2
  exit 1
fi
