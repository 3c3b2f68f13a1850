"""A Checkpointer as writer, stager and reader of torch.distributed.checkpoint.

dcp.async_save(state, storage_writer=Writer(ckpt, step))

reader = Reader(ckpt)
if reader.step is not None:
    dcp.load(state, storage_reader=reader)
"""

from __future__ import annotations

import contextlib
import copy
import io
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.metadata import TensorProperties
from torch.distributed.checkpoint.planner import LoadItemType, WriteItemType
from torch.distributed.checkpoint.storage import WriteResult

from . import _notes
from ._capture import Capture
from ._checkpointer import Checkpointer, whole_number
from ._errors import CheckpointError
from ._replicas import BUCKETS
from ._restore import Restore
from ._saver import Loan
from ._shards import Shard, is_dtensor, shard_of_item, shards_of
from ._stored import Stored
from ._template import Template
from ._values import MAPPINGS, child_name, decode_leaf, kind_of

__all__ = ["Reader", "Writer"]


def _done(value: Any) -> Any:
    future = torch.futures.Future()
    future.set_result(value)
    return future


class _InCheckpointer:
    """What the writer and the reader have in common: the Checkpointer says where, and no plan is changed."""

    def reset(self, checkpoint_id: Any = None) -> None:
        if checkpoint_id is not None:
            raise CheckpointError("give no checkpoint_id: the Checkpointer and the step say where it lies")

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: Any) -> bool:
        return False

    def prepare_global_plan(self, plans: Any) -> Any:
        return plans

    def __reduce__(self) -> Any:
        raise CheckpointError("use DCP's THREAD mode: the Checkpointer has a writing process of its own")


class _Reference(dict[str, Any]):
    """A node of the tree that is ready as it is."""


class _PlannedCapture(Capture):
    def _node(self, value: Any, name: str) -> Any:
        return dict(value) if isinstance(value, _Reference) else super()._node(value, name)


def _nest(flat: Mapping[str, Any], paths: Any) -> Any:
    """Undoes the planner's flattening. A number in a path is a place in a list."""
    root: dict[Any, Any] = {}
    for name, value in flat.items():
        *above, last = paths[name] if isinstance(paths, Mapping) and name in paths else (name,)
        folder = root
        for key in above:
            folder = folder.setdefault(key, _Level())
        folder[last] = value
    return {key: _unfold(value) for key, value in root.items()}


class _Level(dict[Any, Any]):
    pass


def _unfold(value: Any) -> Any:
    if not isinstance(value, _Level):
        return value
    if all(isinstance(key, int) for key in value):
        return [_unfold(value.get(place, {})) for place in range(max(value) + 1)]
    return {key: _unfold(item) for key, item in value.items()}


def _tensors_in(value: Any) -> Iterator[torch.Tensor]:
    """Those that the default planner writes as tensors."""
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)


def _with_copies(value: Any, copies: Mapping[int, torch.Tensor]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_copies(item, copies) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_copies(item, copies) for item in value]
    if id(value) not in copies:
        return copy.deepcopy(value)
    if is_dtensor(value):
        return type(value)(copies[id(value)], value._spec, requires_grad=False)
    return copies[id(value)]


class Writer(_InCheckpointer, dcp.StorageWriter):
    """Writes one step. It is its own stager, so async_save() copies once, into the Checkpointer's memory.

    DCP's planner decides what is written, and takes plain tensors of one name to be alike on all ranks.
    """

    should_synchronize_after_execute = False
    _synchronize_after_execute = False

    def __init__(self, checkpointer: Checkpointer, step: int) -> None:
        self._checkpointer, self._step = checkpointer, whole_number("step", step)
        self._saver = checkpointer._writer()
        self._loan: Loan | None = None
        self._whole_plan: Any = None

    def stage(self, state_dict: Any, **_: Any) -> Any:
        saver = self._saver
        self._begin()
        with saver.announcing_failure():
            shards = {id(tensor): shards_of("state", tensor) for tensor in _tensors_in(state_dict)}
            # Any other kind of sharded tensor is left to copy itself.
            plain = {
                key: found[0].local
                for key, found in shards.items()
                if len(found) == 1 and (found[0].whole is not None or id(found[0].local) == key)
            }
            staged = _with_copies(state_dict, dict(zip(plain, saver.snapshot.lend(list(plain.values())))))
        saver.loan = self._loan = Loan()
        # Not left to write_data(): by the time its thread runs, the launcher may have counted later steps.
        _notes.tell("saved", step=self._step)
        return staged

    def synchronize_staging(self) -> None:
        """stage() has waited already."""

    def close(self) -> None:
        """The memory is the Checkpointer's, and is kept for the next save."""

    def set_up_storage_writer(self, is_coordinator: bool, *_: Any, **kwargs: Any) -> None:
        pass

    def prepare_local_plan(self, plan: Any) -> Any:
        self._whole_plan = plan  # before the planner gives some of its items to other ranks
        return plan

    def write_data(self, plan: Any, planner: Any) -> Any:
        saver = self._saver
        loan, self._loan = self._loan, None
        if loan is None:
            self._begin()
        with contextlib.nullcontext() if loan is None else loan.use():
            with saver.announcing_failure():
                tree = self._tree(planner)
                items = [item for item in plan.items if item.type != WriteItemType.BYTE_IO]
                shards = [shard_of_item(item, planner.resolve_data(item)) for item in items]
                saver.snapshot.add_lent(shards + tree.shards)
                saver.submit(tree.tree_bytes())
            saver.await_keeper()
        if loan is None:
            _notes.tell("saved", step=self._step)
        sizes = {item.index: shard.local.nbytes for item, shard in zip(items, shards)}
        return _done([WriteResult(item.index, sizes.get(item.index, 0), None) for item in plan.items])

    def finish(self, metadata: Any, results: Any) -> None:
        """The keepers have committed it by now."""

    def _begin(self) -> None:
        self._checkpointer._writer().begin(self._step, lambda: [0] * BUCKETS)

    def _tree(self, planner: Any) -> Capture:
        flat: dict[str, Any] = {}
        for item in self._whole_plan.items:
            name = item.index.fqn
            if item.type != WriteItemType.BYTE_IO:
                flat[name] = _Reference(tensor=name)
            else:  # this process pickled it a moment ago; no pickle is stored
                flat[name] = torch.load(io.BytesIO(planner.resolve_data(item).getvalue()), weights_only=False)
        return _PlannedCapture(_nest(flat, self._whole_plan.planner_data))


def _is_opened(node: Any) -> bool:
    """Whether DCP looks inside it, and does not take it for one object."""
    kind = kind_of(node)
    return kind == "tensor" or kind in MAPPINGS or (kind == "list" and any(map(_is_opened, node)))


def _named_nodes(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Each node that a planner asks for as an object, under DCP's name for it."""
    kind = kind_of(node)
    if not _is_opened(node):
        yield name, node
    elif kind == "list":
        for place, item in enumerate(node):
            yield from _named_nodes(item, child_name(name, place))
    elif kind != "tensor":
        for key, item in node[kind]:
            yield from _named_nodes(item, child_name(name, decode_leaf(key)))


def _metadata(stored: Stored) -> Any:
    entries: dict[str, Any] = {name: dcp.BytesStorageMetadata() for name, _ in _named_nodes(stored.tree, "")}
    # Each tensor is shown as one chunk, so that a plan fits any checkpoint, however it was sharded.
    for name, (box, *_) in stored.all_boxes.items():
        whole = dcp.ChunkStorageMetadata(torch.Size([0] * len(box.shape)), torch.Size(box.shape))
        entries[name] = dcp.TensorStorageMetadata(TensorProperties(box.dtype), torch.Size(box.shape), [whole])
    return dcp.Metadata(entries)


class Reader(_InCheckpointer, dcp.StorageReader):
    """Reads the newest sound checkpoint, or that of `step`. All ranks make it together.

    `step` is None if there is no checkpoint yet. If load() meets damage it goes on to an older one, so read
    `step` again afterwards.
    """

    def __init__(self, checkpointer: Checkpointer, step: int | None = None) -> None:
        self._checkpointer, self._wanted = checkpointer, step
        found = checkpointer._read(step, _metadata)
        self._listed = found[0] if found else None
        self._metadata = found[1] if found else dcp.Metadata({})

    @property
    def step(self) -> int | None:
        return None if self._listed is None else self._listed.step

    def read_metadata(self) -> Any:
        return self._metadata

    def set_up_storage_reader(self, metadata: Any, is_coordinator: bool, *_: Any, **kwargs: Any) -> None:
        if self._listed is None:
            raise CheckpointError("there is no checkpoint yet; load only if the reader's `step` is not None")

    def prepare_local_plan(self, plan: Any) -> Any:
        return plan

    def read_data(self, plan: Any, planner: Any) -> Any:
        found = self._checkpointer._read(
            self._wanted, lambda stored: self._fill(stored, plan, planner), not_after=self._listed
        )
        if found is None:
            raise CheckpointError(f"step {self.step} was removed before it could be read")
        self._listed = found[0]
        self._checkpointer._note_loaded(self._listed)
        return _done(None)

    def _fill(self, stored: Stored, plan: Any, planner: Any) -> None:
        nodes = dict(_named_nodes(stored.tree, ""))
        tensors = [item for item in plan.items if item.type == LoadItemType.TENSOR]
        # Another planner may hand out one buffer for all items.
        batches = [tensors] if type(planner) is dcp.DefaultLoadPlanner else [[item] for item in tensors]
        for batch in batches:
            targets = [planner.resolve_tensor(item) for item in batch]
            shards = [self._shard(stored, item, target) for item, target in zip(batch, targets)]
            stored.fill([cut for shard in shards for cut in stored.plan(shard, strict=True)])
            for item, target in zip(batch, targets):
                planner.commit_tensor(item, target)
        for item in plan.items:
            if item.type == LoadItemType.BYTE_IO:
                planner.load_bytes(item, _pickled(stored, nodes, item.storage_index.fqn))

    def _shard(self, stored: Stored, item: Any, target: torch.Tensor) -> Shard:
        name = item.storage_index.fqn
        shape, box = self._metadata.state_dict_metadata[name].size, stored.find(name)
        if box is None or box.shape != tuple(shape):
            raise CheckpointError(f'{stored.folder}: it has no "{name}" of the shape {list(shape)}')
        (local,) = shards_of(name, target)
        return Shard(name, local.local, shape, tuple(item.storage_offsets))


def _pickled(stored: Stored, nodes: Mapping[str, Any], name: str) -> io.BytesIO:
    """A planner wants a pickle. This one is made here, of plain values."""
    if name not in nodes:
        raise CheckpointError(f'{stored.folder}: it has no "{name}"')
    restore = Restore(stored, nodes[name], Template(None), strict=True)
    stored.fill(restore.cuts)
    pickle = io.BytesIO()
    torch.save(restore.finish(), pickle)
    pickle.seek(0)
    return pickle
