# Alerts on `backstay controller`. See docs/controller-metrics.md.
groups:
  - name: backstay-controller
    rules:
      - alert: BackstayControllerDown
        # A pod that cannot be scheduled is no target at all.
        expr: up{job="backstay-controller"} == 0 or absent(up{job="backstay-controller"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'The controller{{ with $labels.instance }} at {{ . }}{{ end }} does not answer, so no bad node is taken out'

      - alert: BackstayControllerCannotWrite
        expr: backstay_controller_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The controller cannot write its database, so it takes no report or order'

      - alert: BackstaySchedulerUnreachable
        expr: backstay_controller_scheduler_up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: 'The controller cannot reach its scheduler; `backstay node list` says why'

      - alert: BackstayIncidentOpen
        # last_over_time keeps a restart of the controller from resolving it.
        expr: last_over_time(backstay_fleet_open_incidents[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} open of the kind {{ $labels.kind }}; see `backstay node incidents`'

      - alert: BackstayAgentsLost
        expr: backstay_fleet_lost_agents > backstay_fleet_agents / 10
        for: 30m  # a large GPU server may take a quarter of an hour to reboot
        labels: {severity: warning}
        annotations:
          summary: 'The controller has not heard from {{ $value }} of its agents'

      - alert: BackstayWebhookFailing
        expr: backstay_controller_webhook_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Webhook {{ $labels.webhook }} ({{ $labels.shape }}) is told nothing; the log of the controller says why'

      - alert: BackstayCertificateExpiring
        expr: backstay_controller_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: 'The certificate of the controller has {{ $value | humanizeDuration }} left'

      - alert: BackstayFleetShort
        expr: backstay_fleet_short_nodes > 0 and time() - backstay_fleet_short_since_timestamp_seconds > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: 'The fleet is short by {{ $value }}, and has been short for over 4 hours'
