"""Scoring a system's generated summaries on the validation split."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sumlab.data.examples import Split
from sumlab.metrics import evaluate
from sumlab.metrics.registry import find_column
from sumlab.models.system import System
from sumlab.runtime import distributed

LOGGED_METRICS = ("rouge", "length")


class Validation(NamedTuple):
    example_scores: Sequence[float]  # higher is better; NaN where undefined
    metrics: dict[str, float]  # for the log; includes "length" and "empty"

    @property
    def score(self) -> float:
        scores = np.asarray(self.example_scores, dtype=float)
        return float(np.nanmean(scores)) if not np.isnan(scores).all() else -np.inf


def validate_system(system: System, split: Split, select_by: Sequence[str], cache: Path) -> Validation:
    """An example's score is the mean of the columns `select_by`, each negated if lower is better."""
    predictions = [row["prediction"] for row in system.predict(split, cache)]
    return distributed.broadcast_result(lambda: _score_predictions(predictions, split, select_by))


def _score_predictions(predictions: Sequence[str], split: Split, select_by: Sequence[str]) -> Validation:
    columns = [*map(find_column, select_by)]
    metrics: dict[str, float] = {}
    examples: dict[tuple[str, str], list[float]] = {}
    references, sources = [example.references for example in split], [example.source for example in split]
    for metric_name in dict.fromkeys([*LOGGED_METRICS, *(resolved.metric_name for resolved in columns)]):
        evaluation = evaluate(predictions, references, sources=sources, metrics=[metric_name])
        metrics |= evaluation.metrics
        examples |= {(metric_name, name): values for name, values in evaluation.examples.items()}
    signed_columns = [
        np.mean([examples[resolved.metric_name, name] for name in resolved.stored_names], axis=0)
        * (1 if resolved.column.higher_is_better else -1)
        for resolved in columns
    ]
    return Validation(np.mean(signed_columns, axis=0).tolist(), metrics | {"empty": evaluation.empty / len(split)})
