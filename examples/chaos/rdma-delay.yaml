# Holds up each RDMA send of one rank, and expects the job to regain its pace afterwards.
# It needs an RDMA port (Soft-RoCE will do) and ibv_rc_pingpong, but no root.
name: rdma-delay
steady_state: {command: [sh, jobs/rdma-pingpong.sh, packets], rate: true, at_least: 50, hold: 3s, wait: 60s}
fault:
  kind: rdma.delay
  node: localhost
  workload: {start: [sh, jobs/rdma-pingpong.sh], rank: 0}
  delay: 200ms
  duration: 8s
expect:
  - {link: recovered, within: 60s}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 2m
  max_temperature: none
  max_power: none
  abort: []
placement: unchanged
