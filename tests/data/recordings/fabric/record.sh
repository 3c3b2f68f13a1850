#!/bin/bash
# Usage: record.sh FOLDER
# Records what the real opensm and infiniband-diags print for faults in a fabric that ibsim simulates: six hosts, three
# behind each of two leaves, under a spine. The subnet manager is on sm1. Needs root, for a namespace of its own.
set -eu
if [ -z "${ISOLATED:-}" ]; then
  ISOLATED=1 exec unshare --net --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
out=$(realpath "${1:?give a folder for the recordings}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export OSM_TMP_DIR=$work OSM_CACHE_DIR=$work

hosts=(sm1 n1 n2 n3 n4 n5)
{
  for i in "${!hosts[@]}"; do
    printf 'Hca 1 "%s mlx5_0"\n[1] "leaf%d"[%d]\n\n' "${hosts[i]}" $((i / 3 + 1)) $((i % 3 + 1))
  done
  for leaf in 1 2; do
    printf 'Switch 6 "leaf%d"\n' $leaf
    for port in 1 2 3; do printf '[%d] "%s mlx5_0"[1]\n' $port "${hosts[leaf * 3 + port - 4]}"; done
    printf '[5] "spine"[%d]\n[6] "spine"[%d]\n\n' $((2 * leaf - 1)) $((2 * leaf))
  done
  printf 'Switch 4 "spine"\n[1] "leaf1"[5]\n[2] "leaf1"[6]\n[3] "leaf2"[5]\n[4] "leaf2"[6]\n'
} >fabric.net
mkfifo console
exec 3<>console
ibsim -s fabric.net <&3 >ibsim.log 2>&1 &
sleep 1
ibsim-run opensm -f "$work/opensm.log" -d2 >/dev/null 2>&1 &
sleep 3

tell() { echo "$1" >&3; sleep 1.5; }
capture() { timeout 20 ibsim-run "${@:2}" 2>/dev/null >"$out/$1.txt" || true; }
# What OpenSM logged since the last call.
logged=0
cut_log() {
  tail -n +$((logged + 1)) opensm.log | sed "s|$work|/var/log|" >"$out/opensm-$1.txt"
  logged=$(wc -l <opensm.log)
}
bounce() { tell "Unlink $1"; tell "ReLink $1"; }

cut_log start
capture ibnetdiscover ibnetdiscover
capture ibnetdiscover-ports ibnetdiscover -p
capture iblinkinfo iblinkinfo
capture iblinkinfo-lines iblinkinfo -l

bounce '"leaf1"[2]'
cut_log reboot
for _ in 1 2 3; do bounce '"leaf2"[2]'; done
cut_log flap
for _ in 1 2 3; do bounce '"leaf2"[5]'; done
cut_log trunk-flap

tell 'Unlink "leaf2"[2]'
capture iblinkinfo-down iblinkinfo
capture iblinkinfo-lines-down iblinkinfo -l
tell 'ReLink "leaf2"[2]'
cut_log pull

tell 'PerformanceSet "leaf1"[3] PortCounters.SymbolErrorCounter=3'
tell 'PerformanceSet "leaf1"[5] PortCounters.PortXmitWait=123456789'
capture ibqueryerrors-few ibqueryerrors --skip-sl
tell 'PerformanceSet "leaf2"[1] PortCounters.SymbolErrorCounter=5000'
tell 'PerformanceSet "n5 mlx5_0"[1] PortCounters.LinkDownedCounter=87'
capture ibqueryerrors ibqueryerrors --skip-sl
capture ibqueryerrors-links ibqueryerrors --skip-sl --report-port --data

tell 'Unlink "leaf2"'
cut_log switch-lost
