"""Estimates the duration of a grid by timing each distinct stage on one batch. Every rank makes the same calls."""

import math
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch

from sumlab.base.files import compute_digest, remove_path
from sumlab.base.plugins import import_method_module
from sumlab.config.schema import Config
from sumlab.config.stage import StageConfig
from sumlab.data.splits import Splits, load_splits
from sumlab.experiments.plan import Plan
from sumlab.models.system import System
from sumlab.runs.run import Run
from sumlab.runtime import distributed
from sumlab.runtime.devices import select_device
from sumlab.train.gradient import GradientAccumulator
from sumlab.train.objective import Objective

PREDICTION_SAMPLE_SIZE = 16


class StageSize(NamedTuple):
    key: str  # equal in runs that share the stage, given equal seeds
    batch_size: int
    example_count: int  # over all passes
    validation_count: int


class RunCost(NamedTuple):
    stage_seconds: dict[str, float]  # by `StageSize.key`, validation included
    validation_seconds: float  # of the final prediction
    test_seconds: float


def estimate_grid_seconds(plan: Plan) -> float:
    """The time for the unfinished runs of a one-row grid and for its test runs. A shared stage counts once."""
    first_config = plan.entries[0].configs[0]
    distributed.init_process_group(select_device(first_config.machine))
    directory = first_config.cache / distributed.broadcast_result(lambda: f".estimate-{uuid.uuid4().hex}")
    try:
        return _sum_costs(plan, _Timer(directory))
    finally:
        if distributed.is_main():
            remove_path(directory)


def _sum_costs(plan: Plan, timer: _Timer) -> float:
    stage_seconds: dict[tuple[str, int], float] = {}  # by stage key and seed
    final_seconds = test_seconds = 0.0
    for entry in plan.entries:
        cost = timer.measure_run(entry.configs[0])
        test_seconds += cost.test_seconds * len(entry.configs) / len(plan.entries)
        for config, run in zip(entry.configs, entry.runs, strict=True):
            final_seconds += 0 if run.finished else cost.validation_seconds
            for key, seconds in cost.stage_seconds.items():
                stage_seconds[key, config.seed] = 0 if run.finished else stage_seconds.get((key, config.seed), seconds)
    return sum(stage_seconds.values()) + final_seconds + test_seconds


class _ProbeRun(Run[Config]):
    """Passes each stage of a method to `on_stage`, without training it."""

    def __init__(self, config: Config, splits: Splits, on_stage: Callable[[Objective[Any], StageConfig], None]) -> None:
        super().__init__(config, splits)
        self.on_stage = on_stage
        self.baselines: list[System] = []

    def train(self, name: str, objective: Objective[Any], stage: StageConfig) -> None:
        if objective.pass_size:
            self.on_stage(objective, stage)

    def test_baseline(self, system: System, label: str = "") -> None:
        self.baselines.append(system)

    def build_systems(self) -> list[System]:
        """The method's final system, followed by its baselines."""
        torch.manual_seed(self.config.seed)
        return [import_method_module(self.config.method, "method").train(self), *self.baselines]


@dataclass
class _Timer:
    """Measures with the untrained model, in a temporary `directory` that replaces the run directory and the cache."""

    directory: Path
    # Seconds per example: of training by stage key, and of prediction by system fingerprint.
    rates: dict[str, float] = field(default_factory=dict)

    def measure_run(self, config: Config) -> RunCost:
        splits = load_splits(config.data, config.cache)
        config = config.model_copy(update={"output_dir": str(self.directory), "cache_dir": str(self.directory)})
        sizes = _count_stages(config, _truncate_splits(splits, len(splits["train"])))
        stage_seconds: dict[str, float] = {}

        def measure_stage(objective: Objective[Any], stage: StageConfig) -> None:
            size = sizes[len(stage_seconds)]
            if size.key not in self.rates:
                self.rates[size.key] = self._time_training(objective)
            validation_seconds = self._time_prediction(objective.model, splits) * len(splits["validation"])
            stage_seconds[size.key] = (
                size.example_count * self.rates[size.key] + size.validation_count * validation_seconds
            )

        sample = _truncate_splits(splits, max((size.batch_size for size in sizes), default=len(splits["train"])))
        rates = [
            self._time_prediction(system, splits) for system in _ProbeRun(config, sample, measure_stage).build_systems()
        ]
        # After a stage, the predictions on validation are already cached.
        return RunCost(
            stage_seconds, 0 if sizes else sum(rates) * len(splits["validation"]), sum(rates) * len(splits["test"])
        )

    def _time_training(self, objective: Objective[Any]) -> float:
        """Seconds per example, for `prepare_examples` and for the gradient."""
        objective.train()
        preparation_times: list[float] = []
        for pass_index in range(objective.pass_count):
            start_time = time.perf_counter()
            examples = list(objective.prepare_examples(pass_index, self.directory))
            seconds = time.perf_counter() - start_time
            # Passes may reuse the candidates of the first. A second slow call marks the end of that cycle.
            if preparation_times and distributed.broadcast_flag(seconds > preparation_times[0] / 5):
                break
            preparation_times.append(seconds)
        accumulator = GradientAccumulator(objective)
        accumulator.accumulate(examples[:1])  # warm-up
        start_time = time.perf_counter()
        accumulator.accumulate(examples)["loss"].item()  # `item` synchronizes with the device
        gradient_seconds = time.perf_counter() - start_time
        objective.eval().zero_grad()
        return (sum(preparation_times) / len(preparation_times) + gradient_seconds) / len(examples)

    def _time_prediction(self, system: System, splits: Splits) -> float:
        """Seconds per example."""
        sample = splits["validation"][:PREDICTION_SAMPLE_SIZE]
        key = compute_digest(system.compute_fingerprint(), sample.fingerprint)
        if key not in self.rates:
            start_time = time.perf_counter()
            system.eval().predict(sample, self.directory)
            self.rates[key] = (time.perf_counter() - start_time) / len(sample)
        return self.rates[key]


def _count_stages(config: Config, splits: Splits) -> list[StageSize]:
    sizes: list[StageSize] = []

    def count_stage(objective: Objective[Any], stage: StageConfig) -> None:
        # The model is untrained here, so the keys of the earlier stages stand in for its weights.
        earlier_keys = [size.key for size in sizes]
        key = compute_digest(
            earlier_keys, stage.dump_overrides(), objective.model.compute_fingerprint(), objective.get_settings()
        )
        steps_per_pass = math.ceil(objective.pass_size / stage.batch_size)
        interval = stage.validate_every or objective.passes_per_validation * steps_per_pass
        validation_count = 1 + (1 if interval == "end" else math.ceil(objective.pass_count * steps_per_pass / interval))
        sizes.append(StageSize(key, stage.batch_size, objective.pass_count * objective.pass_size, validation_count))

    _ProbeRun(config, splits, count_stage).build_systems()
    return sizes


def _truncate_splits(splits: Splits, train_count: int) -> Splits:
    truncated = Splits({name: split[: train_count if name == "train" else 1] for name, split in splits.items()})
    truncated.overlap = splits.overlap
    return truncated
