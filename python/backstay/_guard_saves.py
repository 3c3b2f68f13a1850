"""Keeps wrong numbers out of a Checkpointer's saves, and revokes the saves that may hold some."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable
from typing import Any

from ._checkpointer import Checkpointer
from ._errors import CheckpointError
from ._guard_ranks import Peers


def check_before_saves(checkpointer: Checkpointer, check: Callable[[], None]) -> None:
    """`check` is a bound method, and replaces an earlier one. Neither object is kept alive by this."""
    method, owner = weakref.WeakMethod(check), weakref.ref(checkpointer)

    def save(*arguments: Any, **options: Any) -> None:
        if (alive := method()) is not None:
            alive()
        saving: Any = owner()
        type(saving).save(saving, *arguments, **options)

    vars(checkpointer)["save"] = save  # maybe_save() comes through here too


def revoke(checkpointer: Checkpointer | None, peers: Peers, since: int, was_loaded: bool, reason: str) -> str:
    """A collective, which returns what people should know of the outcome, as the end of a sentence.

    If the state `was_loaded` wrong, the checkpoint that it came from is revoked as well.
    """
    steps: list[int] = []
    failure = None
    if checkpointer is not None and checkpointer._ranks.rank == 0:
        with contextlib.suppress(CheckpointError):  # a save that failed must not keep the others valid
            checkpointer.wait()
        try:
            steps = checkpointer.steps()
            if was_loaded:
                since = max((step for step in steps if step <= since), default=since)
            checkpointer.revoke(since, reason)
        except CheckpointError as error:
            failure = error
    hit = [step for step in steps if step >= since]
    table = peers.share(
        {"failed": bool(failure), "hit": min(hit, default=-1), "all": 0 < len(hit) == len(steps)}
    )
    if any(table["failed"]):
        why = f" ({failure})" if failure else ""
        return f"; revoking failed{why}, so run `backstay checkpoint revoke --from {since}` before a restart"
    if max(table["hit"]) < 0:
        return ""
    rest = ", and no earlier one is left" if any(table["all"]) else ""
    return f"; the checkpoints from step {max(table['hit'])} on are revoked{rest}"
