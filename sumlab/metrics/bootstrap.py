"""Seeded bootstrap over examples and training seeds: confidence intervals, paired tests and Holm's correction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sumlab.base.errors import UserError
from sumlab.metrics.interface import Statistics

RESAMPLE_COUNT = 1000
CONFIDENCE_LEVEL = 0.95
_DRAWS_PER_CHUNK = 1 << 18


def paired_p_value(values: Sequence[float], baseline: Sequence[float], seed: int = 0) -> float:
    """Return the two-sided p-value of the difference in means of two systems' values on the same examples."""
    if len(values) != len(baseline) or not len(values):
        raise UserError(
            f"values and baseline must have the same non-zero length, got {len(values)} and {len(baseline)}"
        )
    bootstrap, baseline_bootstrap = (Bootstrap(mean_statistics([column]), seed) for column in (values, baseline))
    return bootstrap.p_values(baseline_bootstrap)[0]


class Comparison(NamedTuple):
    """A difference in means (system minus baseline), its 95% confidence interval and its two-sided p-value."""

    difference: float
    interval: tuple[float, float]
    p_value: float


def compare_systems(
    values: Sequence[Sequence[float]], baseline: Sequence[Sequence[float]], *, paired_seeds: bool = False, seed: int = 0
) -> Comparison:
    """Compare two systems' per-example values, [training seeds, examples], resampling both axes.

    Examples are paired. With `paired_seeds`, row i of `values` and row i of `baseline` share a training seed.
    A system with one row contributes no seed variance; with one row each, the p-value equals `paired_p_value`.
    """
    lengths = sorted({len(row) for row in (*values, *baseline)})
    if not len(values) or not len(baseline) or len(lengths) != 1 or not lengths[0]:
        raise UserError(f"values and baseline must have rows of one non-zero length, got lengths {lengths}")
    if paired_seeds and len(values) != len(baseline):
        raise UserError(f"paired_seeds requires equal seed counts, got {len(values)} and {len(baseline)}")
    first, second = (Bootstrap(mean_statistics(rows), seed) for rows in (values, baseline))
    observed = first.scores.mean(keepdims=True) - second.scores.mean()
    resampled = first.resampled_scores.mean(axis=1) - second.resampled_scores.mean(axis=1)
    groups = [first.scores - second.scores] if paired_seeds else [first.scores, second.scores]
    resampled = (resampled + _sample_seed_errors(groups, seed))[:, None]
    [interval], [p_value] = _compute_intervals(resampled), _compute_p_values(observed, resampled, lengths[0])
    return Comparison(observed.item(), interval, p_value)


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return Holm's step-down adjusted p-values, which control the family-wise error rate, in the input order."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def mean_statistics(columns: Sequence[Sequence[float]]) -> Statistics:
    """Return statistics whose scores are the means of `columns`, excluding NaN values."""
    values = np.array(columns, dtype=float).T
    is_defined = ~np.isnan(values)

    def compute_means(sums: np.ndarray) -> np.ndarray:
        totals, counts = np.split(sums, 2, axis=-1)
        return totals / np.maximum(counts, 1)

    return Statistics(np.hstack([np.where(is_defined, values, 0), is_defined]), compute_means)


class Bootstrap:
    """A system's scores on the corpus and on its resamples. The resampled indices depend only on `seed` and size."""

    def __init__(self, statistics: Statistics, seed: int) -> None:
        self.example_count = len(statistics.rows)
        self.scores = statistics.compute_scores(statistics.rows.sum(axis=0))
        self.resampled_scores = statistics.compute_scores(_sum_resamples(statistics.rows, seed))

    def intervals(self) -> list[tuple[float, float]]:
        return _compute_intervals(self.resampled_scores)

    def p_values(self, baseline: Bootstrap) -> list[float]:
        resampled = self.resampled_scores - baseline.resampled_scores
        return _compute_p_values(self.scores - baseline.scores, resampled, self.example_count)


def _sample_seed_errors(groups: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """Sample the error that seeds add to a difference of group means; each group holds one score per seed.

    The resampling is parametric, from Welch's t distribution. Drawing 3 seeds with replacement has only 10 outcomes
    and underestimates the variance, which gives far more than 5% false positives.
    """
    groups = [scores for scores in groups if np.ptp(scores) > 0]
    if not groups:
        return np.zeros(RESAMPLE_COUNT)
    variances = np.array([scores.var(ddof=1) / len(scores) for scores in groups])
    degrees_of_freedom = 1 / ((variances / variances.sum()) ** 2 / [len(scores) - 1 for scores in groups]).sum()
    generator = np.random.default_rng([seed, 1])  # Independent of the stream that resamples examples.
    return np.sqrt(variances.sum()) * generator.standard_t(degrees_of_freedom, RESAMPLE_COUNT)


def _compute_intervals(resampled: np.ndarray) -> list[tuple[float, float]]:
    tail = (1 - CONFIDENCE_LEVEL) / 2
    lower_bounds, upper_bounds = np.quantile(resampled, [tail, 1 - tail], axis=0).tolist()
    return list(zip(lower_bounds, upper_bounds, strict=True))


def _compute_p_values(observed: np.ndarray, resampled: np.ndarray, example_count: int) -> list[float]:
    """Return the fraction of resampled differences, centered on 0, whose magnitude is at least the observed one."""
    extreme_counts = (np.abs(resampled - observed) >= np.abs(observed)).sum(axis=0)
    # The bootstrap underestimates variance on few examples, so the sign test's minimum p-value is a lower bound.
    return np.maximum((extreme_counts + 1) / (RESAMPLE_COUNT + 1), 0.5 ** (example_count - 1)).tolist()


def _sum_resamples(rows: np.ndarray, seed: int) -> np.ndarray:
    generator = np.random.default_rng(seed)
    row_count = len(rows)
    chunk_size = max(1, _DRAWS_PER_CHUNK // row_count)
    sums = []
    for start in range(0, RESAMPLE_COUNT, chunk_size):
        resamples = generator.integers(row_count, size=(min(chunk_size, RESAMPLE_COUNT - start), row_count))
        draw_counts = np.array([np.bincount(indices, minlength=row_count) for indices in resamples], dtype=float)
        sums.append(draw_counts @ rows)
    return np.concatenate(sums)
