#!/usr/bin/env bash
# Runs tools/install-deps against stand-ins for the package tools, which record how they were called.
set -euo pipefail
script=$PWD/tools/install-deps
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH="$work:$PATH" BACKSTAY_OS_RELEASE="$work/os-release"

stand_in() {
  printf '#!/bin/sh\n%s\n' "$2" >"$work/$1"
  chmod +x "$work/$1"
}

expect() {
  grep -q -- "$1" "$work/seen" && return
  echo "expected \"$1\" in: $(cat "$work/seen")" >&2
  exit 1
}

stand_in dpkg-query 'case "$*" in *libre2-dev) exit 1 ;; *) printf installed ;; esac'
stand_in apt-get 'echo "apt-get $*"'
stand_in sudo 'echo "sudo $*"'
stand_in cmake 'exit 1'
printf 'ID=debian\nVERSION_ID="12"\n' >"$work/os-release"

stand_in id 'echo 0'
"$script" build >"$work/seen" 2>&1
expect '^apt-get install .*recommends libre2-dev$'

stand_in id 'echo 1000'
"$script" build >"$work/seen" 2>&1
expect '^sudo .*apt-get install .*libre2-dev$'

# Only a service that it has just brought is turned off. A copy runs, so that it leaves build/venv alone.
stand_in dpkg-query 'case "$*" in *openssh-server) exit 1 ;; *) printf installed ;; esac'
stand_in systemctl 'echo "systemctl $*"'
stand_in python3 'exit 1'
stand_in id 'echo 0'
install -D "$script" "$work/tools/install-deps"
"$work/tools/install-deps" drill >"$work/seen" 2>&1 || true
expect '^systemctl disable .* ssh$'
expect '^systemctl stop .* ssh$'
[[ $(grep -c '^systemctl' "$work/seen") == 2 ]]

printf 'ID=rocky\n' >"$work/os-release"
"$script" build >"$work/seen" 2>&1 || echo refused >>"$work/seen"
expect '^  libarchive-dev$'
expect '^refused$'
