"""Takes a state apart, into plain JSON and the shards that it names."""

from __future__ import annotations

import json
from collections import Counter, OrderedDict, deque
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ._errors import CheckpointError
from ._objects import fields_of, is_optimizer, is_stateful, parameters_of, state_of
from ._shards import Shard, is_dtensor, is_ordinary, local_part, placements_of, shards_of
from ._values import child_name, encode_leaf

_AS_THEY_ARE = (str, bool, type(None))


class Capture:
    """The shards are the caller's own memory. Everything else is a copy.

    An optimizer's moments are most of a state's tensors. If all are `resting`, they are left to finish().
    """

    def __init__(self, state: Any, resting: Sequence[Any] = ()) -> None:
        self._resting = set(map(id, resting))
        self._unfinished: list[tuple[Any, Any, str]] = []  # an optimizer's node, its moments and their name
        self.shards: list[Shard] = []
        self._names: set[str] = set()
        self._optimizers: list[tuple[Any, Any]] = []  # the node and the parameters of each
        try:
            self.tree = self._node(state, "")
        except RecursionError:
            raise CheckpointError("the state holds itself, or is nested too deeply") from None

    def finish(self) -> list[Shard]:
        """Returns the shards that were left out."""
        known = len(self.shards)
        for node, moments, name in self._unfinished:
            (pair,) = (pair for pair in node["dict"] if pair[0] == "state")
            pair[1] = self._node(moments, name)
        self._unfinished.clear()
        return self.shards[known:]

    def tree_bytes(self) -> bytes:
        """It may run beside training, so what can wait is done here."""
        self._describe_optimizers()
        return json.dumps(self.tree, separators=(",", ":")).encode()

    def _describe_optimizers(self) -> None:
        """Their state goes by position, so a load must be able to tell that the parameters are others."""
        names = {shard.local.data_ptr(): shard.name for shard in reversed(self.shards)}
        names.pop(0, None)
        for node, parameters in self._optimizers:
            node["parameters"] = [parameter.shape for parameter in parameters]
            node["names"] = [names.get(local_part(parameter).data_ptr()) for parameter in parameters]

    def _node(self, value: Any, name: str) -> Any:
        if isinstance(value, torch.Tensor):
            return self._tensor(value, name)
        if type(value) in _AS_THEY_ARE:
            return value
        if type(value) is dict:
            return {"dict": self._pairs(value, name)}
        if isinstance(value, (int, float, torch.Size)):
            return encode_leaf(value, name)
        if is_stateful(value):
            return self._object(value, name)
        if isinstance(value, Mapping):
            ordered = "ordered_dict" if isinstance(value, OrderedDict) else "dict"
            return {"counter" if isinstance(value, Counter) else ordered: self._pairs(value, name)}
        if isinstance(value, (list, tuple, deque)):
            return self._sequence(value, name)
        if (fields := fields_of(value)) is not None:
            return {"record": self._pairs(fields, name)}
        return encode_leaf(value, name)

    def _pairs(self, mapping: Mapping[Any, Any], name: str) -> list[Any]:
        prefix, pairs = f"{name}." if name else "", []
        for key, item in mapping.items():
            child = f"{prefix}{key}"
            # Nearly all of an overlapped save's pause is spent here, on ordinary tensors.
            if type(item) is torch.Tensor and is_ordinary(item) and child not in self._names:
                self._names.add(child)
                shape = item.shape
                self.shards.append(Shard._make((child, item, shape, (0,) * len(shape), None)))
                node = {"tensor": child}
            else:
                node = self._node(item, child)
            pairs.append([key if type(key) is str else encode_leaf(key, name), node])
        return pairs

    def _sequence(self, value: Any, name: str) -> Any:
        # Most are long runs of small numbers: a sampler's order, a generator's state.
        items = [
            item if type(item) is int and 0 <= item < 2**63 else self._node(item, child_name(name, place))
            for place, item in enumerate(value)
        ]
        if isinstance(value, deque):
            return {"deque": items, "most": value.maxlen}
        return items if isinstance(value, list) else {"tuple": items}

    def _object(self, value: Any, name: str) -> Any:
        state = state_of(value)
        is_resting = bool(self._resting) and is_optimizer(value) and self._all_rest(state.get("state"))
        node = self._node({**state, "state": None} if is_resting else state, name)
        if is_resting:
            moments = {number: dict(items) for number, items in state["state"].items()}
            self._unfinished.append((node, moments, child_name(name, "state")))
        if is_optimizer(value):
            node["optimizer"] = type(value).__name__
            self._optimizers.append((node, parameters_of(value)))
        return node

    def _all_rest(self, moments: Any) -> bool:
        return isinstance(moments, dict) and all(
            isinstance(items, dict) and self._resting.issuperset(map(id, items.values()))
            for items in moments.values()
        )

    def _tensor(self, tensor: torch.Tensor, name: str) -> Any:
        if type(tensor) is torch.Tensor and tensor.is_sparse:
            parts = {"indices": tensor._indices(), "values": tensor._values(), "shape": tensor.shape}
            return {"sparse": [self._node(part, child_name(name, key)) for key, part in parts.items()]}
        while name in self._names:  # as for the keys 1 and "1"
            name += "~"
        self._names.add(name)
        self.shards += shards_of(name, tensor)
        if is_dtensor(tensor):
            return {"tensor": name, "placements": placements_of(tensor)}
        return {"tensor": name}
