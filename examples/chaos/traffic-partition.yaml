# Cuts a small job off from its peer. Does it say so, and does it connect again?
# It needs root, nft, and the line "traffic" in /etc/backstay/chaos.allow. It strikes only 127.0.77.1.
name: traffic-partition
steady_state:
  command: [cat, "${work}/steps"]
  rate: true
  at_least: 5
  hold: 3s
  wait: 30s
fault:
  kind: traffic.partition
  node: localhost
  workload: {start: [python3, jobs/exchange.py, "${work}/steps"]}
  interface: lo
  peers: [127.0.77.1]
  duration: 4s
expect:
  - {link: detected, within: 5s, log: "${work}/job.out", matches: lost the peer}
  - {link: recovered, within: 30s}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 1m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
