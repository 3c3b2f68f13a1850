# Merge this into your prometheus.yml. See docs/run-metrics.md and docs/replication.md.
rule_files: [run_alerts.yaml, replica_alerts.yaml]

scrape_configs:
  - job_name: backstay-run
    scrape_interval: 15s
    honor_labels: true  # each series has the training job's own `job`
    # Every node on which a launcher may run with --metrics 9479. One without a job is down, which fires nothing.
    static_configs:
      - targets: ['n1:9479', 'n2:9479']

  - job_name: backstay-replica  # BackstayReplicatorDown looks for this name
    scrape_interval: 15s
    # Each replicator that runs with --listen :9480, such as 'head:9480'. One that does not answer is an alert.
    static_configs:
      - targets: []
