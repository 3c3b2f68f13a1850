# Does a job outlast a noisy neighbour on its GPU, and get its pace back? Needs a GPU, PyTorch, and "gpu-burn" in
# /etc/backstay/chaos.allow. The limits suit an H100.
name: noisy-gpu-neighbour
steady_state: {command: [cat, "${work}/steps"], rate: true, at_least: 1, within: 20%, hold: 10s}
fault:
  kind: gpu-burn.neighbour
  node: localhost
  workload: {start: ["${PYTHON:-python3}", jobs/gpu_steps.py, "${work}/steps"]}
  busy: 75%
  period: 4s
  duration: 30s
expect:
  - {link: recovered, within: 60s}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 1}
  max_duration: 1m
  max_temperature: 83
  max_power: 750
  abort: []
placement: unchanged
