"""TorchX's dist.ddp, with `backstay run` in place of torchrun.

torchx run -s kubernetes -cfg queue=default backstay_component.py:ddp \\
    --image IMAGE -j 2:3x8 --gpu 8 --spares 1 --script train.py

Under Slurm, TorchX's srun ends the job when a node is lost. For spares there, use deploy/slurm/train.sbatch.
"""

import shlex
from typing import Dict, List, Optional  # noqa: UP035

import torchx
from torchx import specs
from torchx.components import dist

# TorchX reads the signature from the source, and knows only typing's old spellings.
# ruff: noqa: UP006, UP007


def ddp(
    *script_args: str,
    script: Optional[str] = None,
    m: Optional[str] = None,
    image: str = torchx.IMAGE,
    name: str = "/",
    h: Optional[str] = None,
    cpu: int = 2,
    gpu: int = 0,
    memMB: int = 1024,
    j: str = "1x2",
    spares: int = 0,
    max_restarts: int = 10,
    flags: str = "",
    env: Optional[Dict[str, str]] = None,
    max_retries: int = 0,
    rdzv_port: int = 29500,
    mounts: Optional[List[str]] = None,
    debug: bool = False,
    tee: int = 3,
) -> specs.AppDef:
    """Data-parallel training that carries on through crashes, hangs and lost nodes.

    Args:
        script_args: arguments to the script or module
        script: the script to run
        m: the module to run, in place of a script
        image: an image with backstay on its PATH, PyTorch and the backstay package
        name: the job's name, as EXPERIMENT/RUN; either may be empty
        h: a named resource, in place of cpu, gpu and memMB
        cpu: cores for each node
        gpu: GPUs for each node
        memMB: memory for each node
        j: [MIN_NODES:]NODESxRANKS_PER_NODE
        spares: further nodes, which wait warm
        max_restarts: how often the launcher may restart the workers
        flags: more flags for backstay run, as in --flags="--stragglers replace"
        env: environment variables, as A=1,B=2
        max_retries: how often the scheduler may start the job again
        rdzv_port: the port of the rendezvous, on the first node
        mounts: as for dist.ddp
        debug: set PyTorch's debugging variables
        tee: what goes to both the console and a file: 0 nothing, 1 stdout, 2 stderr, 3 both
    """
    app = dist.ddp(
        *script_args,
        script=script,
        m=m,
        image=image,
        name=name,
        h=h,
        cpu=cpu,
        gpu=gpu,
        memMB=memMB,
        j=j,
        env=env,
        max_retries=max_retries,
        rdzv_port=rdzv_port,
        mounts=mounts,
        debug=debug,
        tee=tee,
    )
    [role] = app.roles
    # dist.ddp gives a single node a rendezvous of its own, which a spare could not find.
    if spares < 0 or (spares and role.num_replicas == 1):
        raise ValueError("--spares takes a count from 0, and needs a -j of two nodes or more")
    role.num_replicas += spares

    program, torchrun_flags = role.args[-1].split(" ", 1)
    if program != "torchrun":
        raise RuntimeError(f"TorchX {torchx.__version__}'s dist.ddp starts {program}, and not torchrun")
    # On Slurm, TorchX's own batch script requeues, up to max_retries times.
    own = ["backstay", "run", "--no-requeue", f"--max-restarts={max_restarts}", *shlex.split(flags)]
    role.args[-1] = f"exec {shlex.join(own)} {torchrun_flags}"
    return app
