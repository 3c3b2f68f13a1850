# Needs no root, GPU or cluster. See docs/chaos-drills.md.
name: laptop
experiments:
  - ../chaos/workload.yaml
  - ../chaos/checkpoint.yaml
