# A fault of LitmusChaos, under our verdict. Set JOB and PROMETHEUS. See docs/chaos-drills.md.
# Litmus starts three pods before it strikes, and that time counts towards the duration and each deadline.
name: litmus-pod-network-loss
prometheus: ${PROMETHEUS:-http://localhost:9090}
steady_state:
  promql: sum(rate(backstay_run_steps_total{job="${JOB}"}[1m]))
  at_least: 0.01
  within: 15%
  hold: 2m
  wait: 10m
fault:
  kind: command
  node: localhost  # where kubectl runs; Litmus chooses the pod
  duration: 4m
  apply:
    - sh
    - -ec
    - |
      # Litmus would use the last run's result again, with its hits.
      kubectl --namespace=ml delete chaosresult backstay-drill-pod-network-loss --ignore-not-found --wait=false
      kubectl create --filename=fault.yaml
  undo:
    - sh
    - -ec
    - |
      engine=$(kubectl --namespace=ml get chaosengine backstay-drill --ignore-not-found --output=name)
      [ -n "$engine" ] || exit 0
      kubectl --namespace=ml patch "$engine" --type=merge --patch='{"spec": {"engineState": "stop"}}'
      kubectl --namespace=ml delete "$engine" --ignore-not-found --timeout=20s
  # The helper pod notes each pod that it has struck as an annotation of the result.
  hits:
    - sh
    - -ec
    - |
      # Until there is an engine, a result is the last run's.
      engine=$(kubectl --namespace=ml get chaosengine backstay-drill --ignore-not-found --output=name)
      [ -n "$engine" ] || exec echo 0
      notes=$(kubectl --namespace=ml get chaosresult backstay-drill-pod-network-loss --ignore-not-found \
        --output='go-template={{range .metadata.annotations}}{{println .}}{{end}}')
      echo "$notes" | grep -cxE 'injected|reverted' || true
expect:
  - {link: recovered, within: 10m}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 5m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
