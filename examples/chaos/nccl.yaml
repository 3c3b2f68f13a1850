# What does a job lose without direct copies between its GPUs? Needs two GPUs and PyTorch.
name: nccl-without-p2p
steady_state: {command: [cat, "${work}/steps"], rate: true, at_least: 1, within: 20%, hold: 10s}
fault:
  kind: nccl.transport
  node: localhost
  workload:
    start: ["${PYTHON:-python3}", -m, torch.distributed.run, --standalone, --nproc-per-node=2,
            jobs/gpu_steps.py, "${work}/steps"]
  disable: p2p
  duration: 1m
expect:
  - {link: recovered, within: 2m}
safety:
  blast_radius: {nodes: 1, processes: 2, gpus: 2}
  max_duration: 2m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
