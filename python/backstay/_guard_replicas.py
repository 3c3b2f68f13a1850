"""Which ranks must hold the same bits, and which of them do not.

Only what DDP or HSDP keeps alike counts. Tensors that merely start alike may be experts or stages, and those
that tensor parallelism replicates are computed by each rank for itself, so they may drift by rounding.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from ._guard_measure import Fetch, checksum, digest
from ._guard_ranks import Peers, Row, Table, in_words
from ._guard_tap import fsdp_modules
from ._shards import local_part


class Split(NamedTuple):
    holders: list[int]  # the global ranks that should agree
    odd: list[int]  # those outside the majority; none if there is no majority

    def narrowed(self, guilty: Iterable[int]) -> Split:
        """Other evidence decides where there is no majority, unless it is against all."""
        named = sorted(set(self.holders).intersection(guilty))
        return self if self.odd or len(named) == len(self.holders) else Split(self.holders, named)

    def in_words(self, what: str) -> str:
        if self.odd:
            return f"{what} of {in_words(self.odd)} differ from those of the other replicas"
        return f"{what} of {in_words(self.holders)} differ, and no majority says which are right"


def _groups_of(model: torch.nn.Module) -> Iterator[tuple[torch.Tensor, Any]]:
    for module in model.modules():
        if isinstance(module, DistributedDataParallel):
            for name, parameter in module.module.named_parameters():
                if name not in module.parameters_to_ignore:
                    yield parameter, module.process_group
    for module in fsdp_modules(model):
        for parameter in module.parameters():
            placements: Sequence[Any] = getattr(parameter, "placements", [])
            if len(placements) > 1 and placements[0].is_replicate():
                yield parameter, parameter.device_mesh.get_group(0)


def _is_plain(value: Any) -> bool:
    return torch.is_tensor(value) and type(local_part(value)) in (torch.Tensor, torch.nn.Parameter)


class Replicas:
    """A rank may be in several groups of replicas. Each has a slot, which is a column of the tables."""

    def __init__(
        self, model: torch.nn.Module, parameters: Sequence[Any], peers: Peers, compares: bool
    ) -> None:
        self._parameters, self._peers = parameters, peers
        self._wrappers = [one for one in model.modules() if isinstance(one, DistributedDataParallel)]
        groups = self._find(model) if compares else {}
        slots = max(peers.share({"slots": len(groups)})["slots"])
        self._slots = [*groups.values(), *[[]] * (slots - len(groups))]
        self.places = {place for places in self._slots for place in places}
        names = [*map(digest, groups), *[0] * (slots - len(groups))]
        table = peers.share({str(slot): name for slot, name in enumerate(names)})
        members: dict[int, list[tuple[int, int]]] = {}
        for slot in range(slots):
            for index, name in enumerate(table[str(slot)]):
                members.setdefault(name, []).append((index, slot))
        self._members = [sorted(some) for name, some in members.items() if name]

    @property
    def are_reduced(self) -> bool:
        """Not so after DDP's no_sync()."""
        return all(wrapper.require_forward_param_sync for wrapper in self._wrappers)

    def gradient_sums(self, fetch: Fetch, places: Iterable[int]) -> Callable[[], dict[int, float]]:
        held = [p for p in places if p in self.places and self._parameters[p].grad is not None]
        sums = fetch.add(checksum(self._parameters[place].grad) for place in held)
        return lambda: dict(zip(held, sums()))

    def row(self, key: str, values: Mapping[int, Any]) -> Row:
        """`values` are by the parameters' places."""
        return {
            f"{key}/{slot}": digest([values.get(p) for p in some]) for slot, some in enumerate(self._slots)
        }

    def state_row(self, fetch: Fetch, optimizers: Sequence[Any]) -> Callable[[], Row]:
        weights = {p: fetch.add([checksum(self._parameters[p])]) for p in self.places}
        moments, kinds = {}, {}
        for place in self.places:
            states = (one.state.get(self._parameters[place]) for one in optimizers)
            items = [item for state in states if isinstance(state, dict) for item in state.items()]
            tensors = sorted(((str(k), v) for k, v in items if _is_plain(v)), key=lambda item: item[0])
            kinds[place] = [(key, tuple(tensor.shape)) for key, tensor in tensors]
            moments[place] = fetch.add(checksum(tensor) for _, tensor in tensors)
        return lambda: {
            **self.row("weights", {place: sums() for place, sums in weights.items()}),
            **self.row("moments", {place: sums() for place, sums in moments.items()}),
            **self.row("kinds", kinds),
        }

    def split(self, table: Table, key: str, if_alike: str | None = None) -> Split | None:
        """Of the first group that disagrees on `key`, though it agrees on `if_alike`."""
        for members in self._members:
            if if_alike and len({table[f"{if_alike}/{slot}"][index] for index, slot in members}) > 1:
                continue
            values = {self._peers.names[index]: table[f"{key}/{slot}"][index] for index, slot in members}
            ((commonest, votes),) = Counter(values.values()).most_common(1)
            if votes < len(values):
                odd = [rank for rank, value in values.items() if value != commonest]
                return Split(list(values), odd if 2 * votes > len(values) else [])
        return None

    def _find(self, model: torch.nn.Module) -> dict[tuple[int, ...], list[int]]:
        # An embedding with max_norm changes the rows that this rank happens to look up.
        own = {id(m.weight) for m in model.modules() if getattr(m, "max_norm", None) and hasattr(m, "weight")}
        group_of = {id(parameter): group for parameter, group in _groups_of(model) if _is_plain(parameter)}
        ranks_of = {group: tuple(dist.get_process_group_ranks(group)) for group in set(group_of.values())}
        groups: dict[tuple[int, ...], list[int]] = {}
        for place, parameter in enumerate(self._parameters):
            if id(parameter) in group_of and id(parameter) not in own:
                groups.setdefault(ranks_of[group_of[id(parameter)]], []).append(place)
        return {ranks: places for ranks, places in groups.items() if len(ranks) > 1}
