"""Finds the newest checkpoint that every rank can read."""

from __future__ import annotations

import glob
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
_MOST_STRANGERS = 50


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
        if not found["checkpoints"]:
            self._question_strangers(found["strangers"], found["generations"])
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
        listing = self._ranks.first(survey)
        if listing:
            self._ranks.each(before_reading)
        while listed := next((one for one in listing if one.folder not in tried), None):
            tried.add(listed.folder)
            why = f"{listed.folder}: {listed.why}"
            try:
                if listed.standing == "current":
                    return listed, self._read(listed, read, memory)
            except Unsound as damage:
                why = str(damage)
                # A live writer's retention may have removed it, and has then saved something newer.
                listing = self._ranks.first(survey)
                if listing and listed not in listing:
                    continue
                self.damaged.add((listed.generation, listed.step))
            if self._ranks.rank == 0:
                warn(f"step {listed.step} is passed over: {why}")
            reasons.append(why)
        if reasons:
            more = [f"and {len(reasons) - _MOST_REASONS} more"] if len(reasons) > _MOST_REASONS else []
            lines = [f"{self._root}: no sound checkpoint to load:", *reasons[:_MOST_REASONS], *more]
            raise CheckpointError("\n  ".join(lines))
        return None

    def _question_strangers(self, names: list[str], generations: list[int]) -> None:
        """Whether a folder with no checkpoint is perhaps the wrong one."""
        if "manifest.json" in names and "rank-00000.part" in names:
            raise CheckpointError(
                f"{self._root} is one checkpoint, and not a folder of them. Put it back under its own "
                "name and beside its claim.json, as in FOLDER/gen-000001/step-000000100"
            )
        for name in names[:_MOST_STRANGERS]:
            if glob.glob(os.path.join(glob.escape(os.path.join(self._root, name)), "gen-*", "claim.json")):
                warn(f"{self._root}: it has no checkpoint; its folder {name} may be the one that is meant")
                return
        others = [name for name in names if not generations or _OTHER_FORMATS.fullmatch(name)]
        if others:
            warn(f"{self._root}: it has no checkpoint of backstay's; {others[-1]} is not resumed from")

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
