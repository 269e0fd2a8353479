"""The object that a method's `train` receives."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sumlab.base.cache import locate_cache_entry
from sumlab.base.filenames import BASELINE, BEST_CHECKPOINT, CHECKPOINTS, LOG, PREDICTIONS
from sumlab.base.files import compute_digest, compute_file_digest, write_jsonl
from sumlab.base.sources import compute_code_digest, compute_plugin_digest
from sumlab.candidates.mbr import apply_mbr
from sumlab.config.schema import Config
from sumlab.config.stage import StageConfig
from sumlab.data.splits import Splits
from sumlab.metrics.registry import find_column
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import System, compute_tensor_digest
from sumlab.models.truncation import measure_truncation
from sumlab.runs.continuation import list_inherited_stages
from sumlab.runs.directory import DEFAULT_BASELINE_LABEL, RunDirectory
from sumlab.runs.environment import record_downloaded_inputs
from sumlab.runs.results import score_predictions, write_scores
from sumlab.runs.stages import StageDirectory, read_outcome
from sumlab.runtime import distributed
from sumlab.train.checkpoints import assign_weights
from sumlab.train.likelihood import LikelihoodObjective
from sumlab.train.log import StageLog, Tracker
from sumlab.train.objective import Objective
from sumlab.train.selection import StageOutcome
from sumlab.train.stage import Stage
from sumlab.train.validation import validate_system

logger = logging.getLogger("sumlab")


class Run[MethodConfig: Config]:
    """Every process makes the same calls in the same order."""

    def __init__(self, config: MethodConfig, splits: Splits, trackers: Sequence[Tracker] = ()) -> None:
        self.config, self.splits, self.trackers = config, splits, trackers
        self.started_in_format1 = RunDirectory(config.run_directory).started_in_format1
        self.outcomes: dict[str, StageOutcome] = {}
        self._truncation: dict[str, float] = {}
        self._log_data_statistics()

    def train_likelihood(self, model: Summarizer) -> None:
        if stage := self.config.likelihood:
            self.train("likelihood", LikelihoodObjective(model, self.splits["train"], stage, self.config.cache), stage)

    def train(self, name: str, objective: Objective[Any], stage: StageConfig) -> None:
        """Leave the objective's model with the stage's selected weights. A stage that any run finished is reused."""
        if not objective.pass_size:
            return
        config, model = self.config, objective.model
        self._measure_truncation(model, "train", ["sources", "references"])
        directory = self._get_stage_directory(config.run_directory, name)
        distributed.run_on_main(directory.remove_corrupt_files)
        first_pass_index = distributed.broadcast_result(lambda: self._inherit_stage(directory, objective.pass_count))
        distributed.run_on_main(lambda: record_downloaded_inputs(config))
        key = distributed.broadcast_result(
            lambda: self._compute_stage_key(directory, objective, stage, first_pass_index)
        )
        cache_entry = locate_cache_entry(config.cache, "stages", key)

        distributed.run_on_main(lambda: directory.prepare_files(key, _digest_frozen_weights(model), cache_entry))
        if directory.start_path.exists():
            assign_weights(model.get_named_weights(), directory.start_path)
        if not distributed.broadcast_flag(directory.finished):
            validator = partial(validate_system, model, self.splits["validation"], config.select_by, config.cache)
            loop = Stage(objective, stage, validator, config.machine, config.seed, directory.log)
            outcome = loop.run_training(directory.path, first_pass_index)
            distributed.run_on_main(lambda: directory.write_outcome(outcome))
        distributed.run_on_main(lambda: directory.finalize_files(key, cache_entry))

        self.outcomes[name] = outcome = read_outcome(directory.path)
        if outcome.kept:
            assign_weights(model.get_named_weights(), directory.path / BEST_CHECKPOINT)
        elif distributed.is_main() and outcome.gain is not None:
            logger.warning(
                f"{name}: the best validation gain, {outcome.gain:+.2f} at step {outcome.step}, does not exceed its"
                f" standard error, {outcome.standard_error:.2f}, so the starting model is kept"
            )

    def test_baseline(self, system: System, label: str = DEFAULT_BASELINE_LABEL) -> None:
        """Score the system that the run's final one is compared with. Reports name it by `label`."""
        system = apply_mbr(system, self.config.mbr) if isinstance(system, Summarizer) else system
        self.test_system(system, self.config.run_directory / BASELINE, label=label)

    def test_system(self, system: System, directory: Path, **details: Any) -> None:
        """Write the predictions and scores to `directory`, with `details` in metrics.json."""
        config = self.config
        split = self.splits[config.evaluate_on]
        self._measure_truncation(system, config.evaluate_on, ["sources"])
        predictions = system.predict(split, config.cache)
        stages = {name: outcome._asdict() for name, outcome in self.outcomes.items()}
        details |= {"stages": stages, "overlap": self.splits.overlap, "truncation": self._truncation}

        def write_results() -> None:
            record_downloaded_inputs(config)
            rows = (vars(example) | row for example, row in zip(split, predictions, strict=True))
            write_jsonl(directory / PREDICTIONS, rows)
            write_scores(RunDirectory(directory), score_predictions(RunDirectory(directory), config.metrics), details)

        distributed.run_on_main(write_results)

    def _get_stage_directory(self, run_directory: Path, name: str) -> StageDirectory:
        return StageDirectory(run_directory / CHECKPOINTS / name, StageLog(run_directory / LOG, name, self.trackers))

    def _inherit_stage(self, directory: StageDirectory, pass_count: int) -> int:
        """Apply `start_from` to the stage's directory, and return the index of the stage's first pass."""
        start, name = self.config.start_from, directory.log.stage
        if start and name in list_inherited_stages(self.config):
            parent = self._get_stage_directory(Path(start.run).expanduser(), name)
            if name == start.stage and start.train:
                return directory.inherit_start(parent, pass_count)
            directory.inherit_result(parent, keeps_best_step=name == start.stage)
        return 0

    def _compute_stage_key(
        self, directory: StageDirectory, objective: Objective[Any], stage: StageConfig, first_pass_index: int
    ) -> str:
        config, name = self.config, directory.log.stage
        start_digest = compute_file_digest(directory.start_path) if directory.start_path.exists() else None
        metric_digests = [compute_plugin_digest(find_column(column).metric_name) for column in config.select_by]
        return compute_digest(
            [name, stage.dump_overrides(), config.seed, first_pass_index, start_digest],
            [objective.model.compute_fingerprint(), objective.model.has_bfloat16_gradients(), objective.get_settings()],
            [self.splits["validation"].fingerprint, config.select_by, metric_digests],
            compute_code_digest(objective, *objective.model.get_plugins(), *objective.get_plugins()),
            self._get_input_digests(name),
        )

    def _get_input_digests(self, stage_name: str) -> list[str]:
        """The digests of the models, files and plug-ins that the stage's config section names."""
        inputs = RunDirectory(self.config.run_directory).environment["inputs"]
        return [digest for key in sorted(inputs) if key.startswith(f"{stage_name}.") for digest in inputs[key].values()]

    def _measure_truncation(self, system: System, split_name: str, fields: Sequence[str]) -> None:
        shares = measure_truncation(system, self.splits[split_name], self.config.cache)
        for field in filter(shares.__contains__, fields):
            key, share = f"{split_name}_{field}", shares[field]
            if distributed.is_main() and share and share != self._truncation.get(key):
                logger.warning(f"{share:.1%} of the {split_name} {field} exceed the model's limit, and are truncated")
            self._truncation[key] = share
        self._log_data_statistics()

    def _log_data_statistics(self) -> None:
        values = {f"truncated_{name}": share for name, share in self._truncation.items()}
        values["overlapping_train_rows"] = self.splits.overlap["train_rows"]
        log = StageLog(self.config.run_directory / LOG, "data")
        log.replace_records([{"stage": log.stage, "event": "data", "step": 0, "seconds": 0, **values}])


def _digest_frozen_weights(model: System) -> str | None:
    weights = {name: weight for name, weight in model.get_named_weights().items() if not weight.requires_grad}
    return compute_digest(sorted(map(compute_tensor_digest, weights.values()))) if weights else None
