#!/bin/bash
# Trains on three nodes while a fourth waits as a warm spare. Activate the Python environment first.
#   sbatch train.sbatch train.py [ARGUMENT...]
#SBATCH --job-name=train
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:8
#SBATCH --exclusive
# The job outlives a node. The launchers requeue it when too few are left, or when the first is lost, which runs
# this script: Slurm 22.05 itself would leave the job running. Each run adds to the same log.
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
# Keeps the controller from requeueing the job when it drains one of its nodes: the spare is far quicker.
#SBATCH --comment=backstay:moves-itself
# Two minutes to save before the time limit, for a Checkpointer with on_signal=signal.SIGTERM.
#SBATCH --signal=TERM@120

events=events-$SLURM_JOB_ID.jsonl
earlier=$(touch "$events" && wc -l <"$events")
has_succeeded() { tail -n "+$((earlier + 1))" "$events" | grep -q '"event": "end", "status": 0,'; }

# Slurm numbers the steps of each run from 0. Use up the earlier runs' numbers, or an srun that comes back on a
# node that was frozen would end our step as its own.
for ((run = 0; run < ${SLURM_RESTART_COUNT:-0}; run++)); do srun --nodes=1 --ntasks=1 true; done

# The step needs a --no-kill of its own, or it ends when Slurm marks a node as down. The next two flags keep the
# site's KillOnBadExit and WaitTime from ending it when one launcher dies.
# The launcher binds each worker near its GPU, so it must have all the cores.
# Prometheus reads port 9479: see prometheus/jobs.yaml. Where launchers share a network, give `--metrics=` for none.
srun --no-kill --kill-on-bad-exit=0 --wait=0 --cpu-bind=none \
  backstay run --nproc-per-node="${RANKS_PER_NODE:-8}" --spares=1 --max-restarts=10 \
  --events="$events" --metrics=9479 "$@" &
step=$!

# srun waits for a task that is frozen, and fails if one was killed. So the event log says how training ended.
while kill -0 "$step" 2>/dev/null && ! has_succeeded; do sleep 2; done
if has_succeeded; then
  timeout 15 tail --pid="$step" -f /dev/null
  exit 0
fi
wait "$step"
