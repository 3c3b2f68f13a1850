# A whole run in about a second, with no job: the measure is a file, which the fault lowers from 10 to 4.
steady_state:
  command: [sh, -c, 'ls "$0/low" >/dev/null 2>&1 && echo 4 || echo 10', "${work}"]
  at_least: 8
  every: 50ms
  hold: 150ms
fault:
  kind: command
  node: localhost
  duration: 400ms
  apply: [touch, "${work}/low"]
  undo: [rm, -f, "${work}/low"]
  hits: [sh, -c, 'test -e "$0/low" && echo 3 || echo 0', "${work}"]
expect:
  - {link: recovered, within: 60s}
safety: {blast_radius: {nodes: 1, processes: 0, gpus: 0}, max_duration: 1m, max_temperature: none, max_power: none, abort: []}
placement: unchanged
