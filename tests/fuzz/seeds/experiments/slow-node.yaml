name: slow-node
prometheus: http://prometheus:9090
steady_state: {promql: 'sum(backstay_run_samples_per_second{job="${JOB}"})', at_least: 900, within: 20%, hold: 1m}
fault:
  kind: workload.slow
  node: n[01-04]
  via: slurm
  workload: {slurm_job: "${JOB}"}
  duration: 15m
expect:
  - {link: alerted, within: 14m, alert: BackstayRunStraggler}
  - {link: recovered, within: 20m}
safety:
  blast_radius: {nodes: 1, processes: 8, gpus: 0}
  max_duration: 15m
  max_temperature: 85C
  max_power: none
  abort: [{below: 100, for: 2m}]
placement: unchanged
