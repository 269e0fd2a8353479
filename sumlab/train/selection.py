"""Validation by a generated metric, and selection of a stage's weights."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sumlab.base.filenames import BEST_CHECKPOINT
from sumlab.runtime import distributed
from sumlab.train.checkpoints import assign_weights, read_checkpoint_metadata, save_tensors
from sumlab.train.log import StageLog
from sumlab.train.state import TrainingState
from sumlab.train.validation import Validation

INITIAL_CHECKPOINT = "initial.safetensors"
COLLAPSE_DROP = 0.2  # relative to the best score so far
logger = logging.getLogger("sumlab")


class StageOutcome(NamedTuple):
    """The best trained step against the starting model. sumlab 0.1 did not record `gain` or `standard_error`."""

    kept: bool
    step: int
    gain: float | None = None
    standard_error: float | None = None


def compute_paired_gain(scores: Sequence[float], initial_scores: Sequence[float]) -> tuple[float, float]:
    """The mean of the defined per-example differences, and its standard error, which is 0 for a single pair."""
    differences = np.subtract(scores, initial_scores)
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return float(differences.sum()), 0.0
    return float(differences.mean()), float(differences.std(ddof=1) / np.sqrt(len(differences)))


class BestCheckpointSelector:
    """Stores the best trained step in `directory`. It must be constructed while `state` has the starting weights."""

    def __init__(
        self, validator: Callable[[], Validation], state: TrainingState, directory: Path, log: StageLog
    ) -> None:
        self.validator, self.state, self.log = validator, state, log
        self.best_path, self.initial_path = directory / BEST_CHECKPOINT, directory / INITIAL_CHECKPOINT
        self.initial = validator()
        self._save_weights(self.initial_path)

    def validate_step(self) -> None:
        """Idempotent, because a resumed run repeats the validation of its checkpoint's step."""
        with self.state.use_average():
            validation = self.validator() if self.state.step else self.initial
            self._record_validation(validation)

    def select_weights(self) -> StageOutcome:
        """Load the best trained step if its paired gain exceeds the standard error, else the starting weights."""
        self.state.parallelism.restore_model()
        metadata = read_checkpoint_metadata(self.best_path)
        assign_weights(self.state.model.get_named_weights(), self.best_path)
        if "gain" not in metadata:  # written by sumlab 0.1
            metadata |= self._compare_with_initial(self.validator())
        gain, standard_error = metadata["gain"], metadata["standard_error"]
        outcome = StageOutcome(gain > standard_error, int(metadata["step"]), gain, standard_error)
        if not outcome.kept:
            assign_weights(self.state.model.get_named_weights(), self.initial_path)
        return outcome

    def _save_weights(self, path: Path, **metadata: float) -> None:
        weights = self.state.parallelism.gather_weights()
        distributed.run_on_main(lambda: save_tensors(path, weights, **metadata))

    def _compare_with_initial(self, validation: Validation) -> dict[str, float]:
        gain, standard_error = compute_paired_gain(validation.example_scores, self.initial.example_scores)
        return {"gain": gain, "standard_error": standard_error}

    def _record_validation(self, validation: Validation) -> None:
        step, score, metrics = self.state.step, validation.score, validation.metrics
        self.log.write_record("validation", step, {"score": score, **metrics})
        output = f"{metrics['length']:.1f} words, {metrics['empty']:.0%} empty"
        logger.info(f"{self.log.stage}, step {step}: validation score {score:.2f} ({output})")
        if not step:
            return
        best = distributed.broadcast_result(
            lambda: read_checkpoint_metadata(self.best_path) if self.best_path.exists() else {}
        )
        if not best.get("step") or score > best["score"]:
            comparison = self._compare_with_initial(validation)
            self._save_weights(self.best_path, step=step, score=score, **comparison)
        peak = max(self.initial.score, best.get("score", self.initial.score))
        if distributed.is_main() and score < peak - COLLAPSE_DROP * abs(peak):
            logger.warning(
                f"{self.log.stage} has collapsed: the score fell from {peak:.2f} to {score:.2f}. The best weights are"
                " kept. Try a lower lr, or less weight on a ranking loss"
            )
