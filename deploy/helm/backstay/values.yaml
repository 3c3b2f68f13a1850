# docs/rollout-kubernetes.md has the steps. Objects have fixed names, since a cluster takes one controller.

image:
  repository: ""  # required: where you pushed what deploy/Containerfile builds
  tag: ""         # by default, the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# Until this is true the controller only advises, and has no right to change anything.
enforce: false

# Secrets that you make from the folder of `backstay controller init`. The chart neither makes nor reads them,
# so it renders the same each time, and no upgrade or uninstall touches them.
trust:
  controllerSecret: backstay-trust  # server.pem, server.key, tokens.json
  agentsSecret: backstay-agents     # ca.pem, and NODE.token for each node
  agentsHostPath: ""                # in its place, a folder on each node with ca.pem and agent.token
  readerSecret: backstay-reader     # ca.pem, reader.token; only for monitoring.podMonitors

agent:
  config: {}  # health.yaml; see docs/check.md
  hostDriver: false  # the driver is installed on the host, and not by the GPU Operator
  kubeletDir: /var/lib/kubelet
  extraArgs: []
  nodeSelector: {}
  # Off, it runs on every node that nodeSelector leaves.
  followGpuOperator: true
  # No nvidia.com/gpu: that would take a GPU from jobs. A test loads CUDA's libraries.
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 4Gi}

controller:
  enabled: true  # off, the agents only serve metrics, and no Secret is needed
  # controller.yaml, but for `scheduler` and `enforce`; see docs/controller.md.
  config:
    kubernetes:
      node_selector: nvidia.com/gpu.present=true
  # SQLite needs a block device's file system. The controller refuses NFS and the like.
  storage: {className: "", size: 10Gi}
  # It lets repair commands end. Keep this above the longest of their time limits.
  terminationGracePeriodSeconds: 660
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  # For what repair commands and webhooks need, such as a key.
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# The namespace, PriorityClass and rights for probes of the fabric.
probes:
  enabled: false

# A CronJob that injects faults into a job; see docs/chaos-drills.md.
drills:
  enabled: false
  schedule: 30 10 * * 2
  timeZone: Etc/UTC
  # These four are required, and become $NAMESPACE, $JOB, $NODES and $PROMETHEUS.
  namespace: ""   # the job's. Whoever may exec in its pods can read their Secrets
  job: ""         # its `job` label in Prometheus
  nodes: ""       # a host list, of which one is drawn
  prometheus: ""  # a URL
  configMap: ""   # your own suite and experiments, in place of examples/chaos-suites/kubernetes
  suite: weekly.yaml
  deadlineSeconds: 7200
  storage: {className: "", size: 1Gi}

monitoring:
  podMonitors: false  # these two need the Prometheus Operator
  rules: false
  labels: {}          # that your Prometheus selects them by, such as release: kube-prometheus-stack
  jobPods: {}         # labels of pods that run `backstay run --metrics` on a port named metrics
  dashboard: false    # a ConfigMap with the label that Grafana's sidecar looks for
