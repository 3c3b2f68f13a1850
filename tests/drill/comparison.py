"""The same script and the same fault under stock torchrun, on a cluster like the story's."""

import fault
from job import Job
from story import STRIKE_AFTER

# As in PyTorch's own Slurm tutorial, with restarts and a requeue allowed.
TORCHRUN = """\
#!/bin/sh
#SBATCH --exclusive
#SBATCH --requeue
first=$(scontrol show hostnames | head -1)
srun python -m torch.distributed.run --nnodes=2 --nproc-per-node=1 --max-restarts=10 \\
  --rdzv-backend=c10d --rdzv-endpoint="$first:29500" --rdzv-id="$SLURM_JOB_ID" "$@"
"""
ROWS = [
    ("Submission to the last step", "wall_s", "{:.1f} s"),
    ("  starting", "starting_s", "{:.1f} s"),
    ("  lost to the fault", "lost_s", "{:.1f} s"),
    ("Struck after step", "struck_at_step", "{}"),
    ("Steps redone", "steps_redone", "{}"),
    ("Median step", "step_s", "{:.3f} s"),
    ("Nodes held", "nodes", "{}"),
    ("Goodput from submission", "goodput", "{:.0%}"),
    ("Goodput from the first step", "goodput_once_started", "{:.0%}"),
]


def compare(site, narrator, story):
    narrator.say(
        "A fresh cluster gives it the same script, checkpoints, replicator and fault, and --max-restarts=10. "
        "The agent and the controller are its site's health check: they drain the node and requeue the job."
    )
    site.start()
    site.start_agents()
    job = Job(site, site.sandbox.write("torchrun.sbatch", TORCHRUN))
    site.start_replicator()
    narrator.saw("under torchrun, the same job trains", job.reach(1).at)
    job.reach(STRIKE_AFTER)
    node = job.node_of_rank_1()
    report = fault.strike(site, job, node)
    assert report["verdict"] == "passed", report["reason"]
    last = job.reach(story.last_step)
    assert node not in job.nodes() and job.shown("Restarts") == "1", f"it is on {job.nodes()}"
    assert last.weights == story.weights, "the two jobs have different weights"
    narrator.saw(
        f"struck on {node} and requeued, it reaches step {last.number} with the same weights", last.at
    )
    return job.accounts(story.last_step) | {"nodes": 2}


def print_goodput(goodput):
    steps, ours, theirs = goodput["steps"], goodput["backstay"], goodput["torchrun"]
    print(f"\nGoodput over {steps} steps with one lost GPU\n  {'':30}{'backstay run':>14}{'torchrun':>12}")
    for title, key, shape in ROWS:
        print(f"  {title:30}{shape.format(ours[key]):>14}{shape.format(theirs[key]):>12}")
    print(
        "  One run each of a tiny CPU job, so the seconds lost say more than the share. Here a requeued job\n"
        "  finds a free node, and Slurm holds it back for 5 s, not its default of 120 s. The loss of the\n"
        "  site is not compared. All nodes share this machine's cores, which slows our start the most: each\n"
        "  also imports PyTorch for its warm workers."
    )
