"""Finds the newest checkpoint that every rank can read."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from ._engine import Session
from ._errors import CheckpointError, Unsound, warn
from ._ranks import Ranks
from ._stored import Stored

T = TypeVar("T")

_log = logging.getLogger("backstay")
_OTHER_FORMATS = re.compile(r".*\.(pt|pth|ckpt|distcp|safetensors)|\.metadata|(checkpoint|step|iter)[-_]?\d+")
_MOST_REASONS = 10


class Listed(NamedTuple):
    generation: int
    step: int
    folder: str
    standing: str
    why: str


class Loader:
    def __init__(self, root: str, timeout: float, ranks: Ranks) -> None:
        self._root, self._timeout, self._ranks = root, timeout, ranks
        self.damaged: set[tuple[int, int]] = set()
        self.revoked_generation = 0  # the last that a revocation covered at the last survey

    def survey(self, own_generation: int | None) -> list[Listed]:
        """This rank's view alone, newest first."""
        with Session(self._root, self._timeout) as session:
            found = session.ask("survey")
        if max(found["generations"], default=0) < (own_generation or 0):
            raise CheckpointError(f"{self._root}: its content has gone. Was it removed or unmounted?")
        if found["had_checkpoints"] and not found["checkpoints"]:
            raise CheckpointError(
                f"{self._root}: its checkpoints have gone. To start anew, remove the folder"
            )
        for damage in found["damage"]:
            warn(damage)
        others = [name for name in found["strangers"] if _OTHER_FORMATS.fullmatch(name)]
        if others and not found["checkpoints"]:
            warn(f"{self._root}: it has no checkpoint of backstay's; {others[-1]} is not resumed from")
        self.revoked_generation = max((last for last, _ in found["revocations"]), default=0)
        return [Listed(**listed) for listed in found["checkpoints"]]

    def newest_sound(
        self,
        survey: Callable[[], list[Listed]],
        read: Callable[[Stored], T],
        memory: Mapping[str, int],
        before_reading: Callable[[], Any] = lambda: None,
    ) -> tuple[Listed, T] | None:
        """Calls `read` on all ranks, for each checkpoint in turn until none of them meets damage."""
        reasons: list[str] = []
        tried: set[str] = set()
        # A live writer's retention may remove what was listed, and has then saved something newer.
        while untried := [listed for listed in self._ranks.first(survey) if listed.folder not in tried]:
            if not tried:
                self._ranks.each(before_reading)
            for listed in untried:
                tried.add(listed.folder)
                why = f"{listed.folder}: {listed.why}"
                try:
                    if listed.standing == "current":
                        return listed, self._read(listed, read, memory)
                except Unsound as damage:
                    why = str(damage)
                    self.damaged.add((listed.generation, listed.step))
                if self._ranks.rank == 0:
                    warn(f"step {listed.step} is passed over: {why}")
                reasons.append(why)
        if reasons:
            more = [f"and {len(reasons) - _MOST_REASONS} more"] if len(reasons) > _MOST_REASONS else []
            lines = [f"{self._root}: no sound checkpoint to load:", *reasons[:_MOST_REASONS], *more]
            raise CheckpointError("\n  ".join(lines))
        return None

    def _read(self, listed: Listed, read: Callable[[Stored], T], memory: Mapping[str, int]) -> T:
        results: list[T] = []
        with Session(self._root, self._timeout) as session:

            def work() -> None:
                for part, descriptor in memory.items():
                    session.ask("offer", part=part, descriptor=os.dup(descriptor))
                results.append(
                    read(Stored(session, self._ranks, listed.generation, listed.step, listed.folder))
                )

            self._ranks.each(work)
            from_memory = session.ask("close")["bytes_from_memory"]
        _log.info("read %s, %d bytes of it from memory", listed.folder, from_memory)
        self.damaged.discard((listed.generation, listed.step))
        return results[0]
