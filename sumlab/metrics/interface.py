"""The `Metric` protocol, with its input and result types."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Protocol, runtime_checkable

lazy import numpy as np

from sumlab.base.errors import UserError

# `dataclass` evaluates field annotations; the alias defers the numpy import.
type Array = np.ndarray

# Sizes of the per-call LRU caches of tokenized summaries and sources.
TEXT_CACHE_SIZE = 128
SOURCE_CACHE_SIZE = 4


@dataclass(frozen=True)
class Column:
    """Metadata of one score that a metric reports."""

    heading: str
    digits: int = 2
    higher_is_better: bool = True
    is_neural: bool = False
    is_example_mean: bool = True
    """Whether the corpus score is the mean of the per-example values."""
    mean_of: tuple[str, ...] = ()
    """For a derived column, which is not stored: the columns that it averages."""


@dataclass(frozen=True)
class MetricInputs:
    """Aligned texts. Each prediction has at least one reference; `sources` is empty if none were given."""

    predictions: Sequence[str]
    references: Sequence[Sequence[str]]
    sources: Sequence[str]
    column_names: Collection[str]
    """The columns that the caller reads. A metric may omit the others."""


@dataclass(frozen=True)
class Statistics:
    """Sufficient statistics, [examples, fields], and the map from their sums, [..., fields], to [..., scores]."""

    rows: Array
    compute_scores: Callable[[Array], Array]


@dataclass(frozen=True)
class MetricResult:
    """Per-example values by column name, NaN where undefined. Without `statistics`, a corpus score is their mean."""

    signature: str
    examples: dict[str, list[float]]
    statistics: Statistics | None = None


@runtime_checkable
class Metric(Protocol):
    """A table column, a selection criterion, a candidate scorer and a minimum-Bayes-risk utility.

    A metric that ignores references may also set `requires_references = False`.
    """

    @property
    def columns(self) -> Mapping[str, Column]:
        """The first entry is the main column."""

    @property
    def requires_sources(self) -> bool: ...

    def compute_scores(self, inputs: MetricInputs) -> MetricResult: ...


def transpose_rows(rows: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    return {name: [row[name] for row in rows] for name in rows[0]}


def parse_examples[Summary, Source](
    inputs: MetricInputs, parse_summary: Callable[[str], Summary], parse_source: Callable[[str], Source]
) -> Iterator[tuple[Summary, Source]]:
    """Yield each parsed prediction and source. A text that repeats in nearby examples is parsed once."""
    summaries = map(lru_cache(TEXT_CACHE_SIZE)(parse_summary), inputs.predictions)
    return zip(summaries, map(lru_cache(SOURCE_CACHE_SIZE)(parse_source), inputs.sources), strict=True)


def score_best_reference(
    score_pairs: Callable[[Sequence[str], Sequence[str]], list[float]], inputs: MetricInputs
) -> list[float]:
    """Return each prediction's maximum of `score_pairs(predictions, references)` over its references."""
    predictions = [text for text, group in zip(inputs.predictions, inputs.references, strict=True) for _ in group]
    scores = iter(score_pairs(predictions, [reference for group in inputs.references for reference in group]))
    return [max(islice(scores, len(group))) for group in inputs.references]


def check_alignment(predictions: Sequence[object], values: Sequence[object], name: str) -> None:
    if isinstance(predictions, str) or isinstance(values, str):
        raise UserError(f"predictions and {name} must be lists with an entry per example, not one string")
    if len(predictions) != len(values):
        raise UserError(f"got {len(predictions):,} predictions but {len(values):,} {name}")
