# promtool test rules deploy/prometheus/controller_alerts_test.yaml
rule_files: [controller_alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a restart, a blip of the scheduler and a few silent agents fire nothing
    interval: 1m
    input_series:
      - {series: 'up{job="backstay-controller"}', values: 1x5 0 0 1x60}
      - {series: backstay_controller_scheduler_up, values: 1x5 0x5 1x60}
      - {series: backstay_controller_store_up, values: 1x5 0 1x60}
      - {series: backstay_fleet_agents, values: 100x60}
      - {series: backstay_fleet_lost_agents, values: 10x60}
      - {series: 'backstay_fleet_open_incidents{kind="storm"}', values: 0x60}
      - {series: backstay_controller_certificate_expiry_timestamp_seconds, values: 2600000x60}
      - {series: backstay_fleet_short_nodes, values: 1x60}
      - {series: backstay_fleet_short_since_timestamp_seconds, values: 0x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[60m])', exp_samples: []}

  - name: what lasts fires
    interval: 1m
    input_series:
      - {series: 'up{job="backstay-controller"}', values: 0x300}
      - {series: backstay_controller_scheduler_up, values: 0x300}
      - {series: backstay_controller_store_up, values: 0x300}
      - {series: backstay_controller_webhook_up, values: 0x300}
      - {series: backstay_fleet_agents, values: 100x300}
      - {series: backstay_fleet_lost_agents, values: 11x300}
      - {series: backstay_controller_certificate_expiry_timestamp_seconds, values: 2600000x300}
      - {series: backstay_fleet_short_nodes, values: 2x300}
      - {series: backstay_fleet_short_since_timestamp_seconds, values: 0x300}
    promql_expr_test:
      - {eval_time: 235m, expr: 'count(ALERTS{alertstate="firing"})', exp_samples: [{labels: '{}', value: 6}]}
      - {eval_time: 245m, expr: 'count(ALERTS{alertstate="firing"})', exp_samples: [{labels: '{}', value: 7}]}

  - name: an incident fires at once, and outlasts a missed scrape
    interval: 1m
    input_series:
      - {series: 'backstay_fleet_open_incidents{kind="storm"}', values: 0 1 stale}
    alert_rule_test:
      - eval_time: 3m
        alertname: BackstayIncidentOpen
        exp_alerts:
          - exp_labels: {kind: storm, severity: critical}
            exp_annotations: {summary: '1 open of the kind storm; see `backstay node incidents`'}

  - name: a controller that is no longer a target is down
    interval: 1m
    input_series:
      - {series: 'up{job="backstay-controller", instance="pod"}', values: 1 1 stale}
    alert_rule_test:
      - eval_time: 8m
        alertname: BackstayControllerDown
        exp_alerts:
          - exp_labels: {job: backstay-controller, severity: critical}
            exp_annotations: {summary: 'The controller does not answer, so no bad node is taken out'}
