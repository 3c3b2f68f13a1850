# Alerts on jobs under `backstay run --metrics`, scraped with honor_labels. See docs/run-metrics.md.
groups:
  - name: backstay-run
    rules:
      - alert: BackstayRunStalled
        # Set this above the longest evaluation. A job that has yet to take its first step is still starting.
        expr: >-
          max by (job) (changes(backstay_run_steps_total[30m])) == 0
          and max by (job) (backstay_run_steps_total offset 30m) > 0
          and on (job) backstay_run_restarts_total
        labels: {severity: critical}
        annotations:
          summary: 'Job {{ $labels.job }} has taken no step for 30 minutes'

      - alert: BackstayRunRestarting
        expr: >-
          max by (job) (backstay_run_restarts_total)
          - min by (job) (min_over_time(backstay_run_restarts_total[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: 'Job {{ $labels.job }} has restarted {{ $value }} times within an hour'

      - alert: BackstayRunStraggler
        expr: backstay_run_straggler == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Rank {{ $labels.rank }} on {{ $labels.host }} holds up job {{ $labels.job }}'

      - alert: BackstayRunSlow
        # A straggler has its own alert.
        expr: >-
          avg by (job) (backstay_run_steps_per_second)
          / avg by (job) (quantile_over_time(0.5, backstay_run_steps_per_second[6h])) < 0.8
          unless on (job) backstay_run_straggler == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Job {{ $labels.job }} runs at {{ $value | humanizePercentage }} of its usual pace'

      - alert: BackstayRunCheckpointOld
        # Set this to the work that you can afford to lose.
        expr: min by (job) (backstay_run_checkpoint_age_seconds) > 7200
        labels: {severity: warning}
        annotations:
          summary: 'Job {{ $labels.job }} has saved no checkpoint for {{ $value | humanizeDuration }}'
