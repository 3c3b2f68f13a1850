# A fault of Chaos Mesh, under our verdict. Set JOB and PROMETHEUS. See docs/chaos-drills.md.
name: chaos-mesh-pod-failure
prometheus: ${PROMETHEUS:-http://localhost:9090}
steady_state:
  promql: sum(rate(backstay_run_steps_total{job="${JOB}"}[1m]))
  at_least: 0.01
  within: 15%
  hold: 2m
  wait: 10m
fault:
  kind: command
  node: localhost  # where kubectl runs; Chaos Mesh chooses the pod
  duration: 2m
  apply: [kubectl, create, --filename=fault.yaml]
  # This waits for the finalizer, which Chaos Mesh removes once it has restored the pod.
  undo: [kubectl, --namespace=ml, delete, podchaos, backstay-drill, --ignore-not-found, --timeout=25s]
  hits:
    - sh
    - -ec
    - |
      counts=$(kubectl --namespace=ml get podchaos backstay-drill --ignore-not-found \
        --output='jsonpath={.status.experiment.containerRecords[*].injectedCount}')
      hits=0
      for count in $counts; do hits=$((hits + count)); done
      echo $hits
expect:
  - {link: recovered, within: 10m}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 5m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
