"""Puts our code around PyTorch's functions."""

from __future__ import annotations

import functools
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

    @functools.wraps(original)
    def surrounded(*arguments: Any, **keywords: Any) -> Any:
        token = None if is_compiling() else enter(*arguments)
        try:
            return original(*arguments, **keywords)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # without this frame
            raise
        finally:
            if token is not None:
                leave(token)

    setattr(owner, name, surrounded)
