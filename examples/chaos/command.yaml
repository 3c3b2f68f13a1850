# A fault of your own: takes a tiny job's checkpoint folder away. The node must opt in to "command".
name: lose-the-folder
steady_state:
  command: [cat, "${work}/steps"]
  rate: true
  at_least: 5 # steps a second
  hold: 3s
fault:
  kind: command
  node: localhost
  workload: {start: [python3, jobs/tiny_job.py, "${work}"]}
  apply: [mv, "${work}/checkpoints", "${work}/away"]
  undo: [sh, -c, 'test ! -d "$0/away" || mv "$0/away" "$0/checkpoints"', "${work}"]
  hits: [awk, "/cannot save/ { n++ } END { print n + 0 }", "${work}/job.out"]
  duration: 5s
expect:
  - {link: detected, within: 5s, log: "${work}/job.out", matches: cannot save}
  - {link: recovered, within: 30s}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 1m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
