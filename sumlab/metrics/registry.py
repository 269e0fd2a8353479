"""Lookup of metrics and their columns by name. No lookup loads a model or imports torch."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from sumlab.base.errors import UserError, suggest_name
from sumlab.base.plugins import resolve_plugin
from sumlab.metrics.interface import Column, Metric
from sumlab.metrics.plugin import COLUMN_SEPARATOR, FunctionMetric, PluginMetric

# Where two metrics have a column of the same name, `find_column` returns the earlier one.
METRICS = {
    "rouge": "sumlab.metrics.rouge:Rouge",
    "rouge-score": "sumlab.metrics.rouge_score:GoogleRouge",
    "bleu": "sumlab.metrics.bleu:Bleu",
    "bertscore": "sumlab.metrics.bertscore:BertScore",
    "bartscore": "sumlab.metrics.bartscore:BartScore",
    "novelty": "sumlab.metrics.novelty:Novelty",
    "entailment": "sumlab.metrics.entailment:Entailment",
    "unsupported": "sumlab.metrics.unsupported:Unsupported",
    "extractiveness": "sumlab.metrics.extractiveness:Extractiveness",
    "repetition": "sumlab.metrics.repetition:Repetition",
    "length": "sumlab.metrics.length:Length",
}


class ResolvedColumn(NamedTuple):
    metric_name: str
    column_name: str
    column: Column

    @property
    def stored_names(self) -> tuple[str, ...]:
        """The keys of `Evaluation.metrics` and `Evaluation.examples` whose mean is this column."""
        return self.column.mean_of or (self.column_name,)


def get_metric(name: str) -> Metric:
    """Return a built-in metric, or the plug-in at `module:name`. A class is instantiated once per process."""
    if name not in METRICS and ":" not in name:
        raise UserError(f"unknown metric {name!r}; {suggest_name(name, METRICS)}")
    target = resolve_plugin(METRICS.get(name, name), {})
    metric = _get_instance(target) if isinstance(target, type) else target
    if isinstance(metric, Metric) and metric.columns:
        return metric if name in METRICS else PluginMetric(name, metric)
    if not callable(metric):
        raise UserError(
            f"metric {name!r} must be a function of (predictions, references, sources), "
            "or have `columns`, `requires_sources` and `compute_scores`"
        )
    return PluginMetric(name, FunctionMetric(name, metric))


def list_columns(metric_names: Sequence[str] = tuple(METRICS)) -> dict[str, ResolvedColumn]:
    """Return the columns of `metric_names`, by default of all built-in metrics."""
    columns: dict[str, ResolvedColumn] = {}
    for metric_name in metric_names:
        for column_name, column in get_metric(metric_name).columns.items():
            columns.setdefault(column_name, ResolvedColumn(metric_name, column_name, column))
    return columns


def find_column(name: str) -> ResolvedColumn:
    """Resolve a column name, or a metric name to the metric's main column."""
    if name in METRICS:
        return next(iter(list_columns([name]).values()))
    columns = list_columns([name.partition(COLUMN_SEPARATOR)[0]]) if ":" in name else list_columns()
    if name not in columns:
        raise UserError(f"unknown metric column {name!r}; {suggest_name(name, columns)}")
    return columns[name]


def check_metrics(names: Sequence[str]) -> None:
    """Raise UserError unless `names` lists known metrics with distinct column names."""
    if isinstance(names, str) or not names:
        raise UserError(f"metrics must be a list of one or more of {', '.join(METRICS)} or `module:name`")
    columns = list_columns(names)
    for name in names:
        for column_name in get_metric(name).columns:
            if (other_name := columns[column_name].metric_name) != name:
                raise UserError(f"metrics {other_name} and {name} have the same column names; choose one")


@cache
def _get_instance(metric_class: type) -> object:
    try:
        return metric_class()
    except TypeError as error:
        raise UserError(
            f"cannot instantiate metric class {metric_class.__name__} with no arguments: {error}"
        ) from error
