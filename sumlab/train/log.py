"""A run's `log.jsonl`, and the trackers that mirror it."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from sumlab.base.files import read_jsonl, write_jsonl
from sumlab.base.plugins import import_optional
from sumlab.runtime import distributed

Record = dict[str, Any]
Tracker = Callable[[str, int, dict[str, float]], None]


class StageLog:
    """One stage's records: `{"stage", "event", "step", "seconds", ...values}`. Only the main process writes."""

    def __init__(self, path: Path, stage: str, trackers: Sequence[Tracker] = ()) -> None:
        self.path, self.stage, self.trackers = path, stage, trackers
        self._start_time = time.monotonic()

    def read_records(self) -> list[Record]:
        return [record for record in read_jsonl(self.path) if record["stage"] == self.stage]

    def replace_records(self, records: Sequence[Record]) -> None:
        """The stages keep their order in the file."""
        if distributed.is_main():
            stages: dict[str, list[Record]] = {}
            for record in read_jsonl(self.path):
                stages.setdefault(record["stage"], []).append(record)
            write_jsonl(self.path, chain.from_iterable((stages | {self.stage: records}).values()))

    def truncate_records(self, step: int) -> None:
        """Delete the records that a run resumed at `step` writes again, including that step's validation."""
        records = [
            record for record in self.read_records() if record["step"] + (record["event"] == "validation") <= step
        ]
        self.replace_records(records)
        self._start_time = time.monotonic() - (records[-1]["seconds"] if records else 0)

    def write_record(self, event: str, step: int, values: dict[str, float]) -> None:
        if not distributed.is_main():
            return
        seconds = round(time.monotonic() - self._start_time, 1)
        with self.path.open("a", encoding="utf-8") as file:
            print(
                json.dumps({"stage": self.stage, "event": event, "step": step, "seconds": seconds, **values}), file=file
            )
        for track_values in self.trackers:
            track_values(self.stage, step, {f"{event}/{name}": value for name, value in values.items()})


@contextmanager
def open_trackers(names: Sequence[str], directory: Path) -> Iterator[list[Tracker]]:
    with ExitStack() as stack:
        yield [stack.enter_context(TRACKERS[name](directory)) for name in names if distributed.is_main()]


@contextmanager
def _open_tensorboard(directory: Path) -> Iterator[Tracker]:
    with import_optional("torch.utils.tensorboard", extra="tensorboard").SummaryWriter(
        directory / "tensorboard"
    ) as writer:

        def track_values(stage: str, step: int, values: dict[str, float]) -> None:
            for name, value in values.items():
                writer.add_scalar(f"{stage}/{name}", value, step)

        yield track_values


@contextmanager
def _open_wandb(directory: Path) -> Iterator[Tracker]:
    with import_optional("wandb", extra="wandb").init(name=directory.name, dir=directory) as run:

        def track_values(stage: str, step: int, values: dict[str, float]) -> None:
            run.define_metric(f"{stage}/*", step_metric=f"{stage}/step")
            run.log({f"{stage}/{name}": value for name, value in {**values, "step": step}.items()})

        yield track_values


TRACKERS = {"tensorboard": _open_tensorboard, "wandb": _open_wandb}
