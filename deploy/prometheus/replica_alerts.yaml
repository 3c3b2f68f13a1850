# Alerts on `backstay checkpoint replicate`. See docs/replication.md.
groups:
  - name: backstay-replica
    rules:
      - alert: BackstayReplicaBehind
        expr: backstay_replica_lag_seconds > 1800  # set this to the work that you can afford to lose
        labels: {severity: critical}
        annotations:
          summary: 'A checkpoint in {{ $labels.source }} has waited {{ $value | humanizeDuration }} for its copy'

      - alert: BackstayReplicaUnreachable
        expr: backstay_replica_up == 0 unless backstay_replica_fenced == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Nothing can be copied to {{ $labels.replica }}; the log of the replicator says why'

      - alert: BackstayReplicaFenced
        expr: backstay_replica_fenced == 1
        labels: {severity: critical}
        annotations:
          summary: 'Another site has taken over the run in {{ $labels.source }}; stop its job here'

      - alert: BackstayCheckpointDamaged
        expr: backstay_replica_damaged_checkpoints > 0
        for: 5m  # one of PyTorch's looks damaged while it is overwritten
        labels: {severity: warning}
        annotations:
          summary: 'A damaged checkpoint in {{ $labels.source }} is not copied; see `backstay checkpoint verify`'

      - alert: BackstayReplicatorDown
        # The second is for a text file, which outlives its writer.
        expr: >-
          up{job="backstay-replica"} == 0
          or (time() - backstay_replica_report_timestamp_seconds > 600 unless backstay_replica_fenced == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'The replicator at {{ $labels.instance }} does not run, so new checkpoints have no copy'
