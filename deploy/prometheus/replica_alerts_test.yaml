# promtool test rules deploy/prometheus/replica_alerts_test.yaml
rule_files: [replica_alerts.yaml]
evaluation_interval: 1m

tests:
  - name: uploads, a restart and a short outage fire nothing
    interval: 1m
    input_series:
      - {series: 'up{job="backstay-replica"}', values: 1x5 0 0 1x60}
      - {series: backstay_replica_up, values: 1x10 0x8 1x60}
      - {series: backstay_replica_fenced, values: 0x60}
      - {series: backstay_replica_lag_seconds, values: 0+60x20 0+60x20 0x20}
      - {series: backstay_replica_damaged_checkpoints, values: 0 1 1 0x60}
      - {series: backstay_replica_report_timestamp_seconds, values: 0+60x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[60m])', exp_samples: []}

  - name: what lasts fires
    interval: 1m
    input_series:
      - {series: 'up{job="backstay-replica"}', values: 0x60}
      - {series: backstay_replica_up, values: 0x60}
      - {series: backstay_replica_fenced, values: 0x60}
      - {series: 'backstay_replica_lag_seconds{source="/ckpt"}', values: 0+60x60}
      - {series: backstay_replica_damaged_checkpoints, values: 1x60}
      - {series: backstay_replica_report_timestamp_seconds, values: 0x60}
    promql_expr_test:
      - {eval_time: 29m, expr: 'count(ALERTS{alertstate="firing"})', exp_samples: [{labels: '{}', value: 4}]}
    alert_rule_test:
      - eval_time: 31m
        alertname: BackstayReplicaBehind
        exp_alerts:
          - exp_labels: {source: /ckpt, severity: critical}
            exp_annotations: {summary: 'A checkpoint in /ckpt has waited 31m 0s for its copy'}

  - name: the last words of a fenced replicator fire one alert
    interval: 1m
    input_series:
      - {series: backstay_replica_up, values: 0x60}
      - {series: backstay_replica_fenced, values: 1x60}
      - {series: backstay_replica_report_timestamp_seconds, values: 0x60}
    promql_expr_test:
      - eval_time: 60m
        expr: count by (alertname) (ALERTS)
        exp_samples: [{labels: '{alertname="BackstayReplicaFenced"}', value: 1}]
