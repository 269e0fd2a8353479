"""The examples whose scores changed most between a run's baseline and its final model."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from sumlab.data.segmentation import iterate_token_spans
from sumlab.metrics.registry import find_column, list_columns
from sumlab.report.scores import SystemScores
from sumlab.report.systems import Prediction, align_predictions
from sumlab.runs.directory import RunDirectory

Segments = list[tuple[str, bool]]  # (text, is_highlighted) pairs that concatenate to a string


@dataclass(frozen=True)
class ExampleChange:
    example: Prediction
    baseline_score: float
    score: float
    baseline_segments: Segments
    segments: Segments


@dataclass(frozen=True)
class StageChanges:
    heading: str  # of the column that ranks the examples
    gain_count: int
    loss_count: int
    identical_count: int  # examples with the same prediction as the baseline
    largest_gains: list[ExampleChange]
    largest_losses: list[ExampleChange]


def find_largest_changes(run: RunDirectory, baseline: RunDirectory, count: int) -> StageChanges | None:
    """Rank by mean ROUGE, or else by the first built-in column that both runs have. Return None if they share none."""
    systems = [SystemScores([baseline]), SystemScores([run])]
    candidates = [find_column("rouge_mean"), *list_columns().values()]
    column = next((column for column in candidates if all(system.is_measured(column) for system in systems)), None)
    if column is None:
        return None
    baseline_scores, scores = (system.get_example_scores(column)[0] for system in systems)
    gains = np.nan_to_num(scores - baseline_scores) * (1 if column.column.higher_is_better else -1)
    examples = align_predictions({"baseline": baseline, "run": run})
    texts = [(example["baseline"]["prediction"], example["run"]["prediction"]) for example in examples]

    def select_largest(values: np.ndarray) -> list[ExampleChange]:
        return [
            ExampleChange(examples[index]["run"], baseline_scores[index], scores[index], *diff_texts(*texts[index]))
            for index in np.argsort(-values, kind="stable")[:count]
            if values[index] > 0
        ]

    counts = int((gains > 0).sum()), int((gains < 0).sum()), sum(old == new for old, new in texts)
    return StageChanges(column.column.heading, *counts, select_largest(gains), select_largest(-gains))


def diff_texts(old: str, new: str) -> tuple[Segments, Segments]:
    """Split both texts into segments, highlighting the tokens deleted from `old` and those inserted into `new`."""
    old_tokens, new_tokens = list(_split_losslessly(old)), list(_split_losslessly(new))
    opcodes = SequenceMatcher(None, [*map(str.strip, old_tokens)], [*map(str.strip, new_tokens)]).get_opcodes()
    return (
        [("".join(old_tokens[start:end]), tag != "equal") for tag, start, end, _, _ in opcodes if end > start],
        [("".join(new_tokens[start:end]), tag != "equal") for tag, _, _, start, end in opcodes if end > start],
    )


def _split_losslessly(text: str) -> Iterator[str]:
    """Yield each token with the whitespace that follows it."""
    starts = [start for start, _ in iterate_token_spans(text)]
    return (text[start:end] for start, end in pairwise([0, *starts[1:], len(text)]) if end > start)
