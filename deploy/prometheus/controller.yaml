# Merge this into your prometheus.yml. See docs/controller-metrics.md.
rule_files: [controller_alerts.yaml]

scrape_configs:
  - job_name: backstay-controller  # BackstayControllerDown looks for this name
    scrape_interval: 15s
    static_configs:
      - targets: ['localhost:9478']
    # For a controller with --trust, on any host. The files are copies of its ca.pem and reader.token.
    # scheme: https
    # tls_config: {ca_file: /etc/prometheus/backstay-ca.pem}
    # authorization: {credentials_file: /etc/prometheus/backstay-reader.token}
