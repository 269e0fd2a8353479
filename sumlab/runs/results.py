"""Scoring a run's stored predictions, and writing the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sumlab.base.errors import CorruptFileError
from sumlab.base.filenames import EXAMPLE_SCORES, METRICS, MODEL, MODEL_CARD, PREDICTIONS
from sumlab.base.files import read_json, write_json, write_text
from sumlab.metrics import Evaluation, evaluate
from sumlab.runs.card import format_model_card
from sumlab.runs.directory import RunDirectory


def score_predictions(run: RunDirectory, metrics: Sequence[str]) -> Evaluation:
    rows = run.predictions
    evaluation = evaluate(
        [row["prediction"] for row in rows],
        [row["references"] for row in rows],
        sources=[row["source"] for row in rows],
        metrics=metrics,
        baseline=[row["prediction"] for row in run.baseline.predictions] if run.baseline else None,
    )
    return replace(evaluation, baseline_label=run.baseline_label)


def write_scores(run: RunDirectory, evaluation: Evaluation, details: Mapping[str, Any]) -> None:
    """Write metrics.json last, since it marks a finished run. `details` supplies its keys other than the scores."""
    write_json(run.path / EXAMPLE_SCORES, evaluation.examples_to_json())
    if (run.path / MODEL).exists():
        write_text(run.path / MODEL / MODEL_CARD, format_model_card(run, evaluation))
    scores = evaluation.to_json()
    write_json(run.path / METRICS, scores | {key: value for key, value in details.items() if key not in scores})


def rescore_run(run: RunDirectory, metrics: Sequence[str]) -> None:
    """Replace the scores of a finished run and its baseline. Nothing is written unless every metric succeeds."""
    summaries = {directory: read_json(directory.path / METRICS) for directory in filter(None, [run.baseline, run])}
    for directory, summary in summaries.items():
        if (row_count := len(directory.predictions)) != summary["count"]:
            cause = f"{row_count} rows of {summary['count']}"
            raise CorruptFileError(directory.path / PREDICTIONS, cause, f"delete {run.path / METRICS} to predict again")
    evaluations = {directory: score_predictions(directory, metrics) for directory in summaries}
    for directory, evaluation in evaluations.items():
        write_scores(directory, evaluation, summaries[directory])
