"""Time and peak memory of a benchmark phase. This file also runs in the peers' environments."""

import ctypes
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

Job = dict[str, Any]
Results = dict[str, dict[str, Any]]  # by phase: seconds, gib and output


@contextmanager
def measure_phase(results: Results, phase: str, device: str = "cpu") -> Iterator[dict[str, Any]]:
    """Record the time, and the peak memory above the initial usage. Requires Linux."""
    results[phase] = result = {"output": None}
    if device == "cuda":
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        initial_bytes = torch.cuda.memory_allocated()
    else:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        initial_bytes = _read_memory_status("VmRSS")
    start_time = time.perf_counter()
    yield result
    if device == "cuda":
        torch.cuda.synchronize()
    result["seconds"] = time.perf_counter() - start_time
    result["gib"] = (
        (torch.cuda.max_memory_allocated() if device == "cuda" else _read_memory_status("VmHWM")) - initial_bytes
    ) / 2**30


def run_job(functions: dict[str, Callable[[Job], Results]]) -> None:
    """Run the function that `sys.argv[1]` names on the job from stdin, and print its results as the last line."""
    print(json.dumps(functions[sys.argv[1]](json.load(sys.stdin))))


def _read_memory_status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])
