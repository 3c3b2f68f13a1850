# Takes a small job's pinning away, as if the topology manager were off. Does anything notice?
# It needs two CPUs, and no root.
name: numa-unpin
steady_state:
  command: [cat, "${work}/steps"]
  rate: true
  at_least: 1
  hold: 3s
  wait: 30s
fault:
  kind: numa.unpin
  node: localhost
  workload: {start: [python3, jobs/pinned.py, "${work}/steps"]}
  duration: 5s
expect:
  - {link: detected, within: 5s, log: "${work}/job.out", matches: no longer pinned}
  - {link: recovered, within: 30s}
safety:
  blast_radius: {nodes: 1, processes: 3, gpus: 0}
  max_duration: 1m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
