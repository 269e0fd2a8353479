"""BARTScore (Yuan et al. 2021): the mean token log-probability of the reference, given the prediction."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from sumlab.metrics.interface import Column, MetricInputs, MetricResult, check_alignment, score_best_reference
from sumlab.metrics.tokenization import restore_line_breaks
lazy from sumlab.config.machine import MachineConfig
lazy from sumlab.models.loading import load_system
lazy from sumlab.models.scoring import score_pairs

_COLUMNS = {"bartscore": Column("BARTScore", digits=3, is_neural=True)}


class BartScore:
    """Scores are <= 0, so an empty prediction gets the model's score, not 0. The model loads on first use."""

    columns = _COLUMNS
    requires_sources = False

    def __init__(self, model: str = "facebook/bart-large-cnn") -> None:
        self.model_name = str(model)
        self.signature = f"bartscore:{model}|direction:reference-given-prediction|refs:best"

    @cached_property
    def model(self) -> Any:
        return load_system(self.model_name, MachineConfig(precision="float32"))

    def __call__(self, predictions: Sequence[str], references: Sequence[str]) -> list[float]:
        check_alignment(predictions, references, "references")
        sources, targets = ([*map(restore_line_breaks, texts)] for texts in (predictions, references))
        return score_pairs(self.model, sources, targets)

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        return MetricResult(self.signature, {"bartscore": score_best_reference(self, inputs)})
