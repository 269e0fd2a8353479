"""Runs in real processes, which fork from one that has done the slow imports."""

import multiprocessing
import os
import pkgutil
import signal
import socket
import warnings
from functools import partial
from multiprocessing.connection import wait

import torch

import sumlab
from sumlab.train.selection import BestCheckpointSelector

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "gecsum.method",
        "sentmask.method",
        "sumlab.runs.pipeline",
        "sumlab.models.scratch",
        "sumlab.models.loading",
        "nltk.stem.snowball",
        "torch._dynamo",
        "torch.distributed.tensor",
        "torch.distributed.checkpoint",
        "torch.distributed.fsdp",
        "sumlab.runs.run",
        "tests.workers",
    ]
)


def run_in_processes(config, overrides, count=1, kill_at=None):
    """Return whether the run finished. `kill_at` is a rank, a function, and the call number that raises SIGKILL."""
    # Only a CPU repeats a computation bit for bit.
    return call_in_processes(partial(_execute_run, config, [*overrides, "machine.device=cpu"]), count, kill_at)


def call_in_processes(function, count, kill_at=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    arguments = [(function, rank, count, port, kill_at) for rank in range(count)]
    processes = [CONTEXT.Process(target=_run_worker, args=worker_arguments) for worker_arguments in arguments]
    for process in processes:
        process.start()
    while not any(process.exitcode for process in processes) and any(process.is_alive() for process in processes):
        wait([process.sentinel for process in processes if process.is_alive()], timeout=1)
    for process in processes:  # as torchrun does when one fails
        process.kill()
        process.join()
    codes = [process.exitcode for process in processes]
    assert not any(codes) or (kill_at and codes[kill_at[0]] == -signal.SIGKILL and 1 not in codes), codes
    return not any(codes)


def _run_worker(function, rank, count, port, kill_at):
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(count), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    warnings.simplefilter("error", FutureWarning)
    if kill_at and kill_at[0] == rank:
        inject_sigkill(*kill_at[1:])
    try:
        function()
    except RuntimeError:
        if kill_at and kill_at[0] != rank:  # the other process is gone
            os._exit(2)
        raise


def _execute_run(config, overrides):
    force_last_checkpoint()
    sumlab.run(config, *overrides)


def force_last_checkpoint():
    """Select the last step of every stage, so that comparisons of weights never involve two untrained models."""
    record = BestCheckpointSelector._record_validation

    def record_step_as_score(self, validation):
        scores = [100 * self.state.step + score for score in self.initial.example_scores]
        record(self, validation._replace(example_scores=scores))

    BestCheckpointSelector._record_validation = record_step_as_score


def inject_sigkill(target, call_number):
    owner, name = target.rsplit(".", 1)
    function, calls = getattr(pkgutil.resolve_name(owner), name), iter(range(call_number - 1, -1, -1))

    def call_or_kill(*arguments, **options):
        if next(calls) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments, **options)

    setattr(pkgutil.resolve_name(owner), name, call_or_kill)
