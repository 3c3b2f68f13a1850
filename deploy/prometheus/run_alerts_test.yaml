# promtool test rules deploy/prometheus/run_alerts_test.yaml
rule_files: [run_alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a slow start, an evaluation, two restarts, a passing slowdown and the end of the job fire nothing
    interval: 1m
    input_series:
      - {series: 'backstay_run_steps_total{job="7"}', values: 0x40 0+60x40 2400x20 0+60x20 stale}
      - {series: 'backstay_run_restarts_total{job="7"}', values: 0x90 1x10 2x21 stale}
      - {series: 'backstay_run_straggler{job="7"}', values: 0x50 1x5 0x66 stale}
      - {series: 'backstay_run_steps_per_second{job="7"}', values: 1x60 0.5x10 1x51 stale}
      - {series: 'backstay_run_checkpoint_age_seconds{job="7"}', values: 0+60x60 0+60x62 stale}
    promql_expr_test:
      - {eval_time: 170m, expr: 'count_over_time(ALERTS{alertstate="firing"}[170m])', exp_samples: []}

  - name: a job has one alert of a kind, however many ranks it has
    interval: 1m
    input_series:
      - {series: 'backstay_run_steps_total{job="7",rank="0"}', values: 0+60x80 4800x60}
      - {series: 'backstay_run_steps_total{job="7",rank="1"}', values: 0+60x80 4800x60}
      - {series: 'backstay_run_restarts_total{job="7",host="n1"}', values: 0x70 1 2 3x60}
      - {series: 'backstay_run_restarts_total{job="7",host="n2"}', values: 0x70 1 2 3x60}
      - {series: 'backstay_run_checkpoint_age_seconds{job="7",rank="0"}', values: 0+60x140}
      - {series: 'backstay_run_checkpoint_age_seconds{job="7",rank="1"}', values: 0+60x140}
    alert_rule_test:
      - eval_time: 115m
        alertname: BackstayRunStalled
        exp_alerts:
          - exp_labels: {job: '7', severity: critical}
            exp_annotations: {summary: Job 7 has taken no step for 30 minutes}
      - eval_time: 75m
        alertname: BackstayRunRestarting
        exp_alerts:
          - exp_labels: {job: '7', severity: warning}
            exp_annotations: {summary: Job 7 has restarted 3 times within an hour}
      - eval_time: 121m
        alertname: BackstayRunCheckpointOld
        exp_alerts:
          - exp_labels: {job: '7', severity: warning}
            exp_annotations: {summary: Job 7 has saved no checkpoint for 2h 1m 0s}

  - name: a slow job is told of by its straggler, if it has one
    interval: 1m
    input_series:
      - {series: 'backstay_run_steps_per_second{job="7"}', values: 2x60 1x30}
      - {series: 'backstay_run_steps_per_second{job="8"}', values: 2x60 1x30}
      - {series: 'backstay_run_straggler{job="7",rank="3",host="n1"}', values: 0x60 1x30}
      - {series: 'backstay_run_straggler{job="8",rank="3",host="n2"}', values: 0x90}
    alert_rule_test:
      - eval_time: 80m
        alertname: BackstayRunStraggler
        exp_alerts:
          - exp_labels: {job: '7', rank: '3', host: n1, severity: warning}
            exp_annotations: {summary: Rank 3 on n1 holds up job 7}
      - eval_time: 80m
        alertname: BackstayRunSlow
        exp_alerts:
          - exp_labels: {job: '8', severity: warning}
            exp_annotations: {summary: Job 8 runs at 50% of its usual pace}
