# Kills one rank of a tiny job. Needs only Python 3: no root, no GPU and no cluster.
name: kill-a-rank
steady_state:
  command: [cat, "${work}/steps"]
  rate: true
  at_least: 5 # steps a second
  hold: 3s
fault:
  kind: workload.kill
  node: localhost
  workload: {start: [python3, jobs/tiny_job.py, "${work}"], rank: 1}
  duration: 2s
expect:
  - {link: detected, within: 5s, log: "${work}/job.out", matches: rank 1 died}
  - {link: recovered, within: 30s}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 1m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
