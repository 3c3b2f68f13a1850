# A drill on a job under `backstay run --metrics`. Set JOB, NODES and PROMETHEUS. See docs/chaos-drills.md.
# The job has BACKSTAY_CHAOS=1 in its environment.
name: weekly
choose: 1
experiments: [kill-ranks.yaml, freeze-ranks.yaml]
