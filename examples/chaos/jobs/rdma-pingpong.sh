#!/bin/sh
# Two ranks that exchange RDMA messages without end. With the argument "packets", prints how many rank 0's port has sent.
# $CLIENT and $SERVER name their devices, by default the first; $GID is the index of their addresses.
set -eu
for first in /sys/class/infiniband/*; do break; done
client=${CLIENT:-${first##*/}}
if [ "${1:-}" = packets ]; then
  cd "/sys/class/infiniband/$client/ports/1"
  cat counters/port_xmit_packets 2>/dev/null || cat hw_counters/sent_pkts
  exit
fi

set -- ibv_rc_pingpong --events --gid-idx "${GID:-0}" --size 512 --iters 2000000000
RANK=1 "$@" --ib-dev "${SERVER:-$client}" &
until ss -ltn | grep -q :18515; do
  kill -0 $!
  sleep 0.2
done
RANK=0 "$@" --ib-dev "$client" 127.0.0.1
