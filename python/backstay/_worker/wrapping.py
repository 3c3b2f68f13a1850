"""Puts our code around PyTorch's functions."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

# Dynamo takes this for true, and so traces none of what it guards.
is_compiling: Callable[[], bool] = torch.compiler.is_compiling


def surround(owner: Any, name: str, enter: Callable[..., Any], leave: Callable[[Any], None]) -> None:
    """`enter` gets the call's positional arguments. What it returns goes to `leave`, unless that is None."""
    original = getattr(owner, name, None)
    if original is None:
        return
    enter, leave = uncompiled(enter), uncompiled(leave)

    @functools.wraps(original)
    def surrounded(*arguments: Any, **keywords: Any) -> Any:
        if is_compiling():
            return original(*arguments, **keywords)
        token = enter(*arguments)
        try:
            return original(*arguments, **keywords)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # without this frame
            raise
        finally:
            if token is not None:
                leave(token)

    # Pickle seeks a function where it was defined.
    home = sys.modules.get(getattr(original, "__module__", None) or "")
    for place in (owner, home) if getattr(home, name, None) is original else (owner,):
        setattr(place, name, surrounded)


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """After a graph break Dynamo would compile it by itself. Dynamo is not imported just for this."""
    disabled: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not disabled and hasattr(sys.modules.get("torch._dynamo"), "disable"):
            disabled.append(torch._dynamo.disable(function))
        return (disabled[0] if disabled else function)(*arguments)

    return call
