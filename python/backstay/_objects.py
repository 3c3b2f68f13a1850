"""Objects that give and take their state: modules, optimizers, generators, and any with state_dict()."""

from __future__ import annotations

import dataclasses
import random
import sys
import warnings
from argparse import Namespace
from types import SimpleNamespace
from typing import Any

import torch


class RandomState:
    """Stands in a state for this process's global generators: PyTorch's, Python's and NumPy's.

    Of the GPUs' generators it covers that of the current device.
    """

    def state_dict(self) -> dict[str, Any]:
        state = {"torch": torch.get_rng_state(), "python": random.getstate()}
        if "numpy" in sys.modules:  # PyTorch imports it if it is installed
            import numpy.random

            state["numpy"] = numpy.random.get_state(legacy=False)
        if torch.cuda.is_initialized():
            state["cuda"] = torch.cuda.get_rng_state()
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        torch.set_rng_state(state["torch"])
        random.setstate(state["python"])
        if "numpy" in state:
            import numpy.random

            numpy.random.set_state(state["numpy"])
        if "cuda" in state and torch.cuda.is_available():
            torch.cuda.set_rng_state(state["cuda"])


def _is_numpy_generator(value: Any) -> bool:
    numpy_random = sys.modules.get("numpy.random")
    return numpy_random is not None and isinstance(value, numpy_random.Generator)


def _is_old_numpy_generator(value: Any) -> bool:
    numpy_random = sys.modules.get("numpy.random")
    return numpy_random is not None and isinstance(value, numpy_random.RandomState)


def _is_zero(value: Any) -> bool:
    module = sys.modules.get("torch.distributed.optim")
    return module is not None and isinstance(value, module.ZeroRedundancyOptimizer)


def is_optimizer(value: Any) -> bool:
    """Whether its state has an optimizer's form."""
    return isinstance(value, torch.optim.Optimizer) and not _is_zero(value)


def is_stateful(value: Any) -> bool:
    if (
        isinstance(value, (torch.Generator, random.Random))
        or _is_numpy_generator(value)
        or _is_old_numpy_generator(value)
    ):
        return True
    return not isinstance(value, type) and all(
        callable(getattr(value, method, None)) for method in ("state_dict", "load_state_dict")
    )


def fields_of(value: Any) -> dict[str, Any] | None:
    """Those of a dataclass or a namespace; None for anything else."""
    if isinstance(value, (Namespace, SimpleNamespace)):
        return dict(vars(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _unwrapped(module: torch.nn.Module) -> torch.nn.Module:
    while True:
        if isinstance(module, (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)):
            module = module.module
        elif "_orig_mod" in module._modules:
            module = module._orig_mod
        else:
            return module


def plain_key(key: str) -> str:
    return key.replace("_orig_mod.", "")


def parameters_of(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    """In the order by which its state_dict() numbers them."""
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def state_of(value: Any) -> Any:
    """A module's keys are the same whether or not it is compiled or wrapped in DDP."""
    if isinstance(value, torch.nn.Module):
        return {plain_key(key): item for key, item in _unwrapped(value).state_dict().items()}
    if _is_zero(value):  # its own state_dict() gathers all shards on one rank
        options = [
            {key: item for key, item in group.items() if key != "params"} for group in value.param_groups
        ]
        return {"ranks": value.world_size, "shard": value.optim, "options": options}
    if isinstance(value, torch.Generator) or _is_old_numpy_generator(value):
        return value.get_state()
    if isinstance(value, random.Random):
        return value.getstate()
    return value.bit_generator.state if _is_numpy_generator(value) else value.state_dict()


def _give_module(module: torch.nn.Module, state: dict[str, Any]) -> None:
    whole = module.state_dict()  # it carries the versions of the layers, too
    for key in list(whole):
        whole[key] = state.get(plain_key(key), whole[key])
    module.load_state_dict(whole)


def _give_optimizer(optimizer: torch.optim.Optimizer, state: dict[str, Any]) -> None:
    # DCP drops an empty dict, and turns the numbers into strings.
    numbered = {int(key) if str(key).isdigit() else key: item for key, item in state.get("state", {}).items()}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimizer.load_state_dict currently casts")
        optimizer.load_state_dict({**state, "state": numbered})
    # That casts the state to its parameter's type, which would round float32 moments of bfloat16 weights.
    for number, parameter in enumerate(parameters_of(optimizer)):
        taken = optimizer.state.get(parameter, {})
        for key, saved in numbered.get(number, {}).items():
            if torch.is_tensor(saved) and torch.is_tensor(taken.get(key)) and taken[key].dtype != saved.dtype:
                taken[key] = saved.to(taken[key].device)


def _give_zero(optimizer: Any, state: dict[str, Any]) -> None:
    if state["ranks"] != optimizer.world_size:
        raise ValueError(f"a ZeroRedundancyOptimizer needs the {state['ranks']} ranks that it was saved with")
    for group, options in zip(optimizer.param_groups, state["options"]):
        group.update(options)


def give_state(value: Any, state: Any) -> None:
    if isinstance(value, torch.nn.Module):
        _give_module(_unwrapped(value), state)
    elif _is_zero(value):
        _give_zero(value, state)
    elif isinstance(value, torch.optim.Optimizer):
        _give_optimizer(value, state)
    elif isinstance(value, torch.Generator) or _is_old_numpy_generator(value):
        value.set_state(state)
    elif isinstance(value, random.Random):
        value.setstate(state)
    elif _is_numpy_generator(value):
        value.bit_generator.state = state
    else:
        value.load_state_dict(state)
