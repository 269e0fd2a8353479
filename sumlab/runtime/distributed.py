"""Collectives over torchrun's process group. Each is a no-op in a single process."""

import atexit
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

# Generation time differs between ranks without bound, so collectives must not time out.
PROCESS_GROUP_TIMEOUT = timedelta(days=7)


def init_process_group(device: torch.device) -> None:
    """Initialize the process group once; it stays open for later runs in this process."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized():
        dist.init_process_group(
            "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=PROCESS_GROUP_TIMEOUT
        )
        atexit.register(dist.destroy_process_group)


def get_rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def get_world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_main() -> bool:
    return get_rank() == 0


def all_reduce_sum(values: list[float]) -> list[float]:
    """Sum over the processes. It runs on the CPU, so it never waits for a GPU."""
    if get_world_size() == 1:
        return values
    sums = torch.tensor(values, dtype=torch.float64)
    dist.all_reduce(sums)
    return sums.tolist()


def barrier() -> None:
    all_reduce_sum([0])


def run_on_main[Value](action: Callable[[], Value]) -> Value | None:
    """Call `action` on rank 0, between two barriers."""
    barrier()
    value = action() if is_main() else None
    barrier()
    return value


def broadcast_result[Value](function: Callable[[], Value]) -> Value:
    """Call `function` on rank 0, and return its result on every rank."""
    results: list[Any] = [function() if is_main() else None]
    if get_world_size() > 1:
        dist.broadcast_object_list(results, device=torch.device("cpu"))
    return results[0]


def all_gather_objects[Value](value: Value) -> list[Value]:
    values = [value] * get_world_size()
    if get_world_size() > 1:
        dist.all_gather_object(values, value)
    return values


def broadcast_flag(flag: object) -> bool:
    """Rank 0's value of `flag`, so that all ranks take the same branch while files change."""
    return all_reduce_sum([float(is_main() and bool(flag))]) == [1]
