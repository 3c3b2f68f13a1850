prometheus: {url: "https://prometheus/p", token_file: token, scrape_interval: 1m}
steady_state: {run_log: "${work}/run.jsonl"}
fault: {kind: workload.kill, node: [a, b], workload: {start: [sh, "${JOB:-job}.sh"], rank: [0, 1]}, duration: 1s}
expect:
  - {link: detected, within: 1s, run_event: incident, where: {kind: crash}}
  - {link: detected, within: 1s, log: out, matches: died}
  - {link: alerted, within: 1s, promql: up, at_most: 0}
  - {link: scheduled, within: 1s, slurm_node: "${node}", state: [drain, down]}
  - {link: scheduled, within: 1s, slurm_job: 12, state: requeued}
  - {link: scheduled, within: 1s, kubernetes_node: a, condition: Ready=False}
  - {link: recovered, within: 1s, command: ["true"]}
safety:
  blast_radius: {nodes: 1, processes: 1, gpus: 0}
  max_duration: 1s
  max_temperature: none
  max_power: 700W
  lease: 5s
  abort: [{promql: "rate(errors[1m])", rate: 5s, above: 1}]
placement: {avoids_node: true, command: [sbatch, --test-only, job.sh], within: 1s}
