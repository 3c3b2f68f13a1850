# Flips a bit in a tiny job's newest checkpoint, and kills the rank that must then load it. Needs only Python 3.
name: corrupt-a-checkpoint
steady_state:
  command: [cat, "${work}/steps"]
  rate: true
  at_least: 5 # steps a second
  hold: 5s
fault:
  kind: checkpoint.corrupt
  node: localhost
  workload: {start: [python3, jobs/tiny_job.py, "${work}"], rank: 0}
  folder: ${work}/checkpoints
  how: flip
  kill: true
  duration: 8s
expect:
  - {link: detected, within: 10s, log: "${work}/job.out", matches: is corrupt}
  - {link: recovered, within: 30s}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 1m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
