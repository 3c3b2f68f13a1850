name: kill-ranks
prometheus: ${PROMETHEUS:-http://localhost:9090}
steady_state:
  promql: sum(rate(backstay_run_steps_total{job="${JOB}"}[1m]))
  at_least: 0.01
  within: 15%
  hold: 2m
  wait: 10m
fault:
  kind: workload.kill
  node: ${NODES}  # one is drawn
  via: kubernetes
  through: ${NAMESPACE:-ml}/backstay/chaos=true
  workload: {command: train.py}
  duration: 1m
expect:
  - {link: detected, within: 3m, promql: 'max(increase(backstay_run_restarts_total{job="${JOB}"}[2m]))', at_least: 0.5}
  - {link: recovered, within: 10m}
safety:
  blast_radius: {nodes: 1, processes: 8, gpus: 0}
  max_duration: 2m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
