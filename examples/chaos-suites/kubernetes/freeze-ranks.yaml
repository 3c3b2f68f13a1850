name: freeze-ranks
prometheus: ${PROMETHEUS:-http://localhost:9090}
steady_state:
  promql: sum(rate(backstay_run_steps_total{job="${JOB}"}[1m]))
  at_least: 0.01
  within: 15%
  hold: 2m
  wait: 10m
fault:
  kind: workload.freeze
  node: ${NODES}  # one is drawn
  via: kubernetes
  through: ${NAMESPACE:-ml}/backstay/chaos=true
  workload: {command: train.py}
  duration: 10m
expect:
  - {link: detected, within: 10m, promql: 'max(increase(backstay_run_restarts_total{job="${JOB}"}[2m]))', at_least: 0.5}
  - {link: recovered, within: 20m}
safety:
  blast_radius: {nodes: 1, processes: 8, gpus: 0}
  max_duration: 15m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
