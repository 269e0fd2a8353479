"""The training loop.

Every random choice is seeded by the run's seed and the step, so a checkpoint needs no random state, and a resumed
run equals an uninterrupted one.
"""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sumlab.base.errors import UserError
from sumlab.base.filenames import LATEST_CHECKPOINT_PATTERN
from sumlab.base.files import remove_atomically
from sumlab.config.machine import MachineConfig
from sumlab.config.stage import StageConfig
from sumlab.data.batches import batch_sequentially
from sumlab.runtime import distributed
from sumlab.runtime.progress import create_progress_bar
from sumlab.runtime.signals import defer_interrupts
from sumlab.train.checkpoints import read_checkpoint_metadata
from sumlab.train.gradient import GradientAccumulator
from sumlab.train.log import StageLog
from sumlab.train.objective import Objective
from sumlab.train.parallelism import create_parallelism
from sumlab.train.selection import BestCheckpointSelector, StageOutcome
from sumlab.train.state import TrainingState
from sumlab.train.validation import Validation

LOG_EVERY = 10  # steps; reading a loss makes the host wait for the GPU
# A signal waits for the preparation of a pass up to this size. A larger pass is preceded by a checkpoint instead.
MAX_UNINTERRUPTED_PASS_SIZE = 256


class Stage:
    def __init__(
        self,
        objective: Objective[Any],
        config: StageConfig,
        validator: Callable[[], Validation],
        machine: MachineConfig,
        seed: int,
        log: StageLog,
    ) -> None:
        self.objective, self.config, self.validator = objective, config, validator
        self.machine, self.seed, self.log = machine, seed, log
        if config.optimizer == "adafactor" and machine.parallelism == "fsdp":
            raise UserError(f"{log.stage}.optimizer: adafactor needs whole matrices; use machine.parallelism=ddp")
        self.parallelism = create_parallelism(objective.model, machine)
        self.schedules = objective.get_rate_schedules(config)
        self.state = TrainingState(objective.model, config, self.parallelism, self.schedules)
        self.accumulator = GradientAccumulator(objective, self.parallelism)
        self.batches = batch_sequentially(objective.pass_size, config.batch_size)
        self.step_count = objective.pass_count * len(self.batches)
        interval = config.validate_every or objective.passes_per_validation * len(self.batches)
        self.validate_every = self.step_count if interval == "end" else interval
        self.pending_metrics: list[dict[str, Tensor]] = []
        self.pass_index: int | None = None
        self.examples: Sequence[Any] = ()

    def run_training(self, directory: Path, first_pass_index: int = 0) -> StageOutcome:
        """Run to the last step, from the latest checkpoint if there is one, and load the selected weights.

        A continued stage has a later `first_pass_index`, so that it draws other examples than the original did.
        """
        state, self.directory, self.first_pass_index = self.state, directory, first_pass_index
        selector = BestCheckpointSelector(self.validator, state, directory, self.log)
        if paths := distributed.broadcast_result(lambda: [*directory.glob(LATEST_CHECKPOINT_PATTERN)]):
            state.load(max(paths, key=lambda path: read_checkpoint_metadata(path)["step"]))
        self.log.truncate_records(state.step)
        self.objective.train()
        with create_progress_bar(self.log.stage, self.step_count, "step", initial=state.step) as progress_bar:
            while True:
                if self._is_validation_due():
                    selector.validate_step()
                if state.step == self.step_count:
                    break
                self._train_to_next_checkpoint(progress_bar)
        self.objective.eval()
        return selector.select_weights()

    def _is_validation_due(self) -> bool:
        return self.state.step % self.validate_every == 0 or self.state.step == self.step_count

    def _train_to_next_checkpoint(self, progress_bar: Any) -> None:
        """Signals are deferred for as long as there are unsaved steps."""
        batch = self._get_next_batch()
        deadline = time.monotonic() + 60 * self.machine.save_minutes
        with defer_interrupts() as interrupt:
            while True:
                self._train_step(batch)
                progress_bar.update()
                stop, overdue = distributed.all_reduce_sum([interrupt.is_set(), time.monotonic() >= deadline])
                ends_pass = self.state.step % len(self.batches) == 0
                precedes_large_pass = ends_pass and self.objective.pass_size > MAX_UNINTERRUPTED_PASS_SIZE
                save = stop or overdue or precedes_large_pass or self._is_validation_due()
                if save or self.state.step % LOG_EVERY == 0:
                    progress_bar.set_postfix(loss=self._log_metrics(), refresh=False)
                if save:
                    break
                batch = self._get_next_batch()
            self._save_checkpoint()
        if stop:
            raise KeyboardInterrupt

    def _get_next_batch(self) -> list[Any]:
        pass_index, batch_index = self._get_position()
        if pass_index != self.pass_index:
            self.pass_index, self.examples = pass_index, self.objective.prepare_examples(pass_index, self.directory)
            self.order = np.random.default_rng([self.seed, pass_index]).permutation(len(self.examples))
        return [self.examples[int(self.order[index])] for index in self.batches[batch_index]]

    def _get_position(self) -> tuple[int, int]:
        """The indices of the next step's pass, and of its batch within the pass."""
        pass_offset, batch_index = divmod(self.state.step, len(self.batches))
        return self.first_pass_index + pass_offset, batch_index

    def _save_checkpoint(self) -> None:
        pass_index, _ = self._get_position()
        path = self.directory / self.parallelism.get_checkpoint_name(self.state.step)
        distributed.run_on_main(lambda: self.objective.save_state(pass_index, self.directory))
        self.state.save(path)
        if distributed.is_main():
            for superseded_path in set(self.directory.glob(LATEST_CHECKPOINT_PATTERN)) - {path}:
                remove_atomically(superseded_path)
            self.objective.prune_state(pass_index, self.directory)

    def _train_step(self, batch: Sequence[Any]) -> None:
        step = self.state.step + 1
        torch.manual_seed(int(np.random.default_rng([self.seed, step, distributed.get_rank()]).integers(2**63)))
        means = self.accumulator.accumulate(batch)
        rates = {prefix: schedule(step, self.step_count) for prefix, schedule in self.schedules.items()}
        norm = self.state.update(rates)
        self.pending_metrics.append({**means, "gradient_norm": norm / distributed.get_world_size()})

    def _log_metrics(self) -> float:
        """Log the means since the last record, and return the loss. No checkpoint is written without this check."""
        step, names = self.state.step, list(self.pending_metrics[0])
        table = torch.stack([torch.stack([record[name] for name in names]) for record in self.pending_metrics])
        means = dict(zip(names, distributed.all_reduce_sum(table.mean(0).tolist()), strict=True))
        self.pending_metrics.clear()
        for name in ("loss", "gradient_norm"):
            if not math.isfinite(means[name]):
                raise UserError(
                    f"{self.log.stage}: the {name.replace('_', ' ')} turned {means[name]} by step {step}."
                    f" The last good checkpoint is in {self.directory}. Try a lower lr"
                )
        self.log.write_record("train", step, {**means, "lr": self.schedules[""](step, self.step_count)})
        return means["loss"]
