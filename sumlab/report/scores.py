"""Table cells computed from the scores of finished runs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean, stdev

import numpy as np

from sumlab.metrics.bootstrap import compare_systems
from sumlab.metrics.interface import Column
from sumlab.metrics.registry import ResolvedColumn
from sumlab.report.results import Cell
from sumlab.runs.directory import RunDirectory


def get_column_specs(columns: Sequence[ResolvedColumn]) -> list[Column]:
    """Columns that share a heading, as two plug-ins may, are headed by their full names."""
    headings = [resolved.column.heading for resolved in columns]
    return [
        column if headings.count(column.heading) == 1 else replace(column, heading=name) for _, name, column in columns
    ]


class SystemScores:
    """The scores of one system, with one run per seed. The columns of `skipped_metrics` count as not measured."""

    def __init__(self, runs: Sequence[RunDirectory], skipped_metrics: Collection[str] = ()) -> None:
        self.evaluations, self.skipped_metrics = [run.evaluation for run in runs], skipped_metrics

    def is_measured(self, column: ResolvedColumn) -> bool:
        is_stored = [evaluation.metrics.keys() >= set(column.stored_names) for evaluation in self.evaluations]
        return bool(is_stored) and all(is_stored) and column.metric_name not in self.skipped_metrics

    def compute_cell(self, column: ResolvedColumn, baseline: SystemScores | None = None, paired: bool = True) -> Cell:
        """With `baseline`, test the difference. `paired` means that runs at equal indices share a seed."""
        if not self.is_measured(column):
            return Cell()
        values = [fmean(evaluation.metrics[name] for name in column.stored_names) for evaluation in self.evaluations]
        mean, std = fmean(values), stdev(values) if len(values) > 1 else None
        if baseline is None or (base_value := baseline.compute_cell(column).value) is None:
            return Cell(mean, std)
        # The test resamples per-example values, so it does not apply to a corpus-level score such as BLEU.
        if not column.column.is_example_mean:
            return Cell(mean, std, difference=mean - base_value)
        rows, baseline_rows = (scores.get_example_scores(column).tolist() for scores in (self, baseline))
        p_value = compare_systems(rows, baseline_rows, paired_seeds=paired).p_value
        is_better = mean > base_value if column.column.higher_is_better else mean < base_value
        return Cell(mean, std, p_value, is_better, mean - base_value)

    def compute_relative_gain(self, column: ResolvedColumn, baseline: SystemScores) -> Cell:
        """The difference from `baseline`, as a percentage of the baseline's absolute value."""
        value, base_value = self.compute_cell(column).value, baseline.compute_cell(column).value
        return Cell(100 * (value - base_value) / abs(base_value)) if value is not None and base_value else Cell()

    def compute_correlation(self, first: ResolvedColumn, second: ResolvedColumn) -> Cell:
        """Pearson's r of the means over seeds, on the examples for which both scores are defined."""
        if not (self.is_measured(first) and self.is_measured(second)):
            return Cell()
        pairs = np.array([self.get_example_scores(column).mean(axis=0) for column in (first, second)])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        return Cell(float(np.corrcoef(pairs)[0, 1])) if pairs.size and np.ptp(pairs, axis=1).all() else Cell()

    def get_example_scores(self, column: ResolvedColumn) -> np.ndarray:
        """Shape [seeds, examples]."""
        rows = [[evaluation.examples[name] for name in column.stored_names] for evaluation in self.evaluations]
        return np.mean(rows, axis=1)
