"""One node's part in a group of `backstay probe`: verified collectives, or the training canary.

The program holds this file and starts it with `python -c`, so it may import only PyTorch and the standard
library. It forks one process for each GPU. The first rank prints what src/probe/worker.cpp reads.
"""

import argparse
import fcntl
import json
import multiprocessing
import multiprocessing.connection
import os
import platform
import socket
import statistics
import struct
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

BEGAN = time.monotonic()  # before the import, which can take a good part of the time limit

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

MIB = 1 << 20
PERIOD = 4093  # of the known values: a prime, so that a block in the wrong place shows
MOST_SECONDS = 30.0  # of measuring
FIXED_POINT = 2.0**32


class Unfit(Exception):
    """The test cannot be run here, which is no fault of the hardware."""


def say(event: str, **values: object) -> None:
    print("backstay-probe", json.dumps({"event": event, **values}), flush=True)


@dataclass
class Group:
    store: Any
    nodes: list[dict[str, Any]]
    rank: int
    size: int
    device: torch.device

    def wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize()

    def most(self, *values: float) -> list[float]:
        """The highest of each over all ranks, so that all decide alike. It is a barrier too."""
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(tensor, op=dist.ReduceOp.MAX)
        return [float(value) for value in tensor.tolist()]

    def leave(self) -> None:
        """The first rank holds the store, so it goes last."""
        self.most(0)
        dist.destroy_process_group()
        if self.rank > 0:
            self.store.set(f"left/{self.rank}", "")
        elif self.size > 1:
            self.store.wait([f"left/{rank}" for rank in range(1, self.size)])


def describe_node(gpus: int) -> dict[str, Any]:
    software = f"torch-{torch.__version__}"
    if gpus:
        software += f"-cuda-{torch.version.cuda}"
        return {"gpus": gpus, "hardware": f"{gpus} {torch.cuda.get_device_name(0)}", "software": software}
    with open("/proc/cpuinfo") as lines:
        models = [line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")]
    return {"gpus": 0, "hardware": f"CPU {models[0] if models else platform.machine()}", "software": software}


def interface_towards(host: str) -> str:
    """Left alone, Gloo listens on whatever the host's own name resolves to, which is often loopback."""
    get_address = 0x8915  # SIOCGIFADDR
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
        for _, name in socket.if_nameindex():
            try:
                route.connect((host, 9))  # only looks the route up
                address = fcntl.ioctl(route, get_address, struct.pack("256s", name.encode()))[20:24]
            except OSError:
                continue
            if socket.inet_ntoa(address) == route.getsockname()[0]:
                return name
    return ""


def join(local_rank: int, gpus: int, patience: timedelta) -> Group:
    node, count, master = int(os.environ["NODE_RANK"]), int(os.environ["NNODES"]), os.environ["MASTER_ADDR"]
    device = torch.device("cuda", local_rank) if gpus else torch.device("cpu")
    if gpus:
        torch.cuda.set_device(device)
    is_first = node == 0 and local_rank == 0
    port = int(os.environ["MASTER_PORT"])
    store = dist.TCPStore(master, port, is_master=is_first, timeout=patience, wait_for_workers=False)
    if local_rank == 0:
        # Only the others know by which address the first node is reached.
        address = socket.getaddrinfo(master, None)[0][4][0]
        store.set(f"node/{node}", json.dumps({**describe_node(gpus), "master": address}))
    nodes = [json.loads(store.get(f"node/{each}")) for each in range(count)]
    if len({each["gpus"] > 0 for each in nodes}) > 1:
        raise Unfit("PyTorch finds GPUs on one node of the group and none on another")
    if not gpus and (interface := interface_towards(nodes[-1]["master"])):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    ranks = [max(1, each["gpus"]) for each in nodes]
    group = Group(store, nodes, sum(ranks[:node]) + local_rank, sum(ranks), device)
    backend = "nccl" if gpus else "gloo"
    if is_first:
        say("joined", backend=backend, hardware=[each["hardware"] for each in nodes], ranks=ranks)
    # PyTorch 2.16 picks a rank's GPU by this, whatever set_device() said. device_id would do too, but it
    # makes older releases connect at once, and the oldest lack it.
    os.environ["LOCAL_RANK"] = str(local_rank)
    dist.init_process_group(backend, store=store, rank=group.rank, world_size=group.size, timeout=patience)
    return group


def known(group: Group, count: int, seed: int) -> torch.Tensor:
    """One period of whole numbers, so small that a float32 holds their sum over all ranks exactly."""
    place = torch.arange(min(count, PERIOD), dtype=torch.int64, device=group.device)
    mixed = (place + seed % 1_000_003 * PERIOD + 1) * 48271 % 2147483647
    return (mixed * mixed % 2147483647 % ((1 << 24) // group.size)).float()


def blocks(tensor: torch.Tensor, period: torch.Tensor) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Views that cover the tensor, each with what it should hold. None needs much memory to compare."""
    whole = len(tensor) - len(tensor) % len(period)
    for rows in tensor[:whole].view(-1, len(period)).split(4096):
        yield rows, period
    if whole < len(tensor):
        yield tensor[whole:], period[: len(tensor) - whole]


def filled(group: Group, count: int, periods: list[torch.Tensor]) -> torch.Tensor:
    tensor = torch.empty(count * len(periods), device=group.device)
    for part, period in zip(tensor.split(count), periods):
        for view, values in blocks(part, period):
            view.copy_(values)
    return tensor


@dataclass
class Call:
    """One collective that is ready to run. Equal parts of `result` must then repeat each of `expected`."""

    run: Callable[[], object]
    result: torch.Tensor
    expected: list[torch.Tensor]

    def count_wrong(self) -> int:
        parts = zip(self.result.chunk(len(self.expected)), self.expected)
        return int(
            sum(torch.count_nonzero(view != values) for part in parts for view, values in blocks(*part))
        )


def all_reduce(group: Group, count: int, seed: int) -> Call:
    periods = [known(group, count, seed + rank) for rank in range(group.size)]
    data = filled(group, count, [periods[group.rank]])
    return Call(lambda: dist.all_reduce(data), data, [torch.stack(periods).sum(0)])


def all_gather(group: Group, count: int, seed: int) -> Call:
    part = count // group.size
    periods = [known(group, part, seed + rank) for rank in range(group.size)]
    data, result = filled(group, part, [periods[group.rank]]), torch.full((count,), -1.0, device=group.device)
    return Call(lambda: dist.all_gather_into_tensor(result, data), result, periods)


def all_to_all(group: Group, count: int, seed: int) -> Call:
    part, ranks = count // group.size, range(group.size)
    data = filled(group, part, [known(group, part, seed + group.rank * group.size + to) for to in ranks])
    result = torch.full((count,), -1.0, device=group.device)
    expected = [known(group, part, seed + sender * group.size + group.rank) for sender in ranks]
    return Call(lambda: dist.all_to_all_single(result, data), result, expected)


Collective = Callable[[Group, int, int], Call]
# Each with its share of the time, and its factor in the bus bandwidth of nccl-tests.
COLLECTIVES: list[tuple[Collective, float, int]] = [
    (all_reduce, 0.6, 2),
    (all_gather, 0.2, 1),
    (all_to_all, 0.2, 1),
]


def time_once(group: Group, collective: Collective, count: int, seed: int) -> tuple[float, int]:
    """The seconds of one call, and this rank's wrong values. Small calls go in a row, to hide the barrier."""
    calls = [
        collective(group, count, (seed * 8 + i) * group.size**2) for i in range(8 if count <= 4096 else 1)
    ]
    group.most(0)
    start = time.perf_counter()
    for call in calls:
        call.run()
    group.wait()
    seconds = (time.perf_counter() - start) / len(calls)
    group.most(0)  # so that checking takes no processor from a rank that is still being timed
    return seconds, sum(call.count_wrong() for call in calls)


def measure(group: Group, collective: Collective, count: int, allowed_s: float) -> float:
    """The slowest rank's seconds in the best run, or -1 after wrong data. The first run only warms up.

    A busy processor delays some runs, and a slow link all. So the payloads that are judged run many times.
    """
    patience_s = 1.0 if collective is all_reduce and 4 * count >= MIB else 0.0
    began = time.monotonic()
    samples: list[float] = []
    spent = 0.0
    while len(samples) < 2 or (spent < allowed_s and (len(samples) < 6 or spent < patience_s)):
        seconds, wrong = time_once(group, collective, count, count + len(samples))
        seconds, spent, most_wrong = group.most(seconds, time.monotonic() - began, wrong)
        if most_wrong:
            group.store.set(f"wrong/{group.rank}", str(wrong))
            if group.rank == 0:
                counts = [int(group.store.get(f"wrong/{rank}")) for rank in range(group.size)]
                say("wrong", collective=collective.__name__, bytes=4 * count, by_rank=counts)
            return -1
        samples.append(seconds)
    return min(samples[1:])


def free_bytes(group: Group) -> int:
    if group.device.type == "cuda":
        return int(torch.cuda.mem_get_info()[0])
    with open("/proc/meminfo") as lines:
        return next(int(line.split()[1]) << 10 for line in lines if line.startswith("MemAvailable"))


def sweep(group: Group, options: argparse.Namespace) -> None:
    most = options.most_bytes or (4096 * MIB if group.device.type == "cuda" else 64 * MIB)
    lacking, used = group.most(-free_bytes(group), time.monotonic() - BEGAN)
    most = min(most, 1 << (max(1, int(-lacking) // 5).bit_length() - 1))
    sizes = sorted({min(options.least_bytes * 4**step, most) for step in range(21)})
    budget = min(MOST_SECONDS, 0.4 * (options.seconds - used))
    for collective, share, crossings in COLLECTIVES:
        began, unit = time.monotonic(), 1 if collective is all_reduce else group.size
        for count in sorted({max(unit, size // 4 // unit * unit) for size in sizes}):
            seconds = measure(group, collective, count, budget * share / (4 if 4 * count >= MIB else 50))
            if seconds < 0:
                return
            if group.rank == 0:
                bus = 4 * count / seconds * crossings * (group.size - 1) / group.size
                say(
                    "payload",
                    collective=collective.__name__,
                    bytes=4 * count,
                    time_s=seconds,
                    bus_bytes_s=bus,
                )
            # The next payload is four times this one, and runs at least twice.
            if group.most(time.monotonic() - began)[0] + 8 * seconds > budget * share:
                break
        torch.cuda.empty_cache()


def average_exactly(size: int, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """Adds gradients as integers. A sum of floats would depend on the ring that NCCL chose for this group."""
    gradients = bucket.buffer()
    whole = (gradients.double() * FIXED_POINT).long()
    summed = dist.all_reduce(whole, async_op=True).get_future()
    return summed.then(lambda _: gradients.copy_(whole.double() / (FIXED_POINT * size)))


def train(group: Group) -> None:
    """Teaches a small transformer a permutation of its vocabulary."""
    on_gpu = group.device.type == "cuda"
    words, width, depth, batch, length, steps = (
        (4096, 1024, 8, 32, 512, 40) if on_gpu else (64, 32, 2, 8, 32, 20)
    )
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(0)
    nn = torch.nn
    layers = [
        nn.TransformerEncoderLayer(width, 8, 4 * width, dropout=0.0, batch_first=True, norm_first=True)
        for _ in range(depth)
    ]
    model = nn.Sequential(nn.Embedding(words, width), *layers, nn.LayerNorm(width), nn.Linear(width, words))
    model = nn.parallel.DistributedDataParallel(model.to(group.device))
    model.register_comm_hook(group.size, average_exactly)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.1 / width)
    data = torch.Generator().manual_seed(group.rank)
    total, times = torch.zeros((), dtype=torch.int64, device=group.device), []
    for _ in range(steps):
        start = time.perf_counter()
        tokens = torch.randint(words, (batch, length), generator=data).to(group.device)
        with torch.autocast(group.device.type, torch.bfloat16, enabled=on_gpu and has_bfloat16()):
            loss = nn.functional.cross_entropy(
                model(tokens).flatten(0, 1), (tokens.flatten() * 7 + 3) % words
            )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += (loss.detach().double() * FIXED_POINT).long()
        group.wait()
        times.append(time.perf_counter() - start)
    dist.all_reduce(total)
    if group.rank == 0:
        speed = group.size * batch * length / statistics.median(times)
        mean = int(total) / (FIXED_POINT * group.size * steps)
        kind = "transformer/1," + ",".join(sorted({node["software"] for node in group.nodes}))
        print(f"backstay-canary speed={speed:.1f} loss={mean!r} kind={kind}", flush=True)


def has_bfloat16() -> bool:
    return bool(torch.cuda.get_device_capability() >= (8, 0))


def run_rank(local_rank: int, gpus: int, options: argparse.Namespace) -> None:
    """Ends its process at once: after a failure, PyTorch's own clean-up may wait for peers."""
    try:
        torch.set_num_threads(1)  # the order of a sum must not follow the number of cores
        left = options.seconds - (time.monotonic() - BEGAN)
        group = join(local_rank, gpus, timedelta(seconds=max(1.0, 0.6 * left)))
        train(group) if options.task == "canary" else sweep(group, options)
        if group.rank == 0:
            say("done")
        group.leave()
    except Exception as error:
        text = " ".join(str(error).split("\n")[0].split())[:400]
        unfit = isinstance(error, Unfit) or any(part in text for part in ("out of memory", "already in use"))
        if not unfit:
            traceback.print_exc(limit=-3)
        print(f"backstay-probe {'unfit' if unfit else 'error'}: {text}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["collectives", "canary"])
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--least-bytes", type=int, default=16)
    parser.add_argument("--most-bytes", type=int, default=0)
    options = parser.parse_args()
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # which cuBLAS needs to be deterministic
    say("started")
    # A process that has touched CUDA cannot be forked, so even the counting is left to a child.
    fork = multiprocessing.get_context("fork")
    counter = fork.Process(
        target=lambda: os._exit(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    )
    counter.start()
    gpus = wait_for([counter], options.seconds)
    if gpus < 0:
        print("backstay-probe error: the GPU driver did not answer", file=sys.stderr)
        return 1
    ranks = [fork.Process(target=run_rank, args=(rank, gpus, options)) for rank in range(max(1, gpus))]
    for rank in ranks:
        rank.start()
    return 0 if wait_for(ranks, options.seconds) == 0 else 1


def wait_for(processes: list[Any], seconds: float) -> int:
    """The first exit status that is not 0, which ends the others; negative for a signal or the time limit."""
    waiting = {process.sentinel: process for process in processes}
    try:
        while waiting:
            ended = multiprocessing.connection.wait(list(waiting), max(0, BEGAN + seconds - time.monotonic()))
            if not ended:
                return -1
            process = waiting.pop(ended[0])
            process.join()
            if process.exitcode != 0:
                return int(process.exitcode)
        return 0
    finally:
        for process in waiting.values():
            process.kill()


if __name__ == "__main__":
    status = main()
    sys.stderr.flush()
    os._exit(status)  # without waiting for a child that is stuck in the driver
