# Is an Xid 79 in DCGM noticed? Needs a GPU, nv-hostengine, dcgmi, and "dcgm" in /etc/backstay/chaos.allow.
# `backstay check` stands for whatever watches DCGM at your site, and the job needs PyTorch.
name: xid-in-dcgm
steady_state: {command: [cat, "${work}/steps"], rate: true, at_least: 1, hold: 5s}
fault:
  kind: dcgm.xid
  node: localhost
  workload: {start: ["${PYTHON:-python3}", jobs/gpu_steps.py, "${work}/steps"]}
  gpu: 0
  xid: 79
  duration: 20s
expect:
  - link: detected
    within: 15s
    command: [sh, -c, '"$0" check --only gpu.xid | grep "Xid 79"', "${backstay}"]
  - {link: recovered, within: 40s}
safety:
  blast_radius: {nodes: 1, processes: 0, gpus: 1}
  max_duration: 1m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
