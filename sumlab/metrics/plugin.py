"""Adapters for user-defined metrics."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from sumlab.base.errors import UserError
from sumlab.metrics.interface import Column, Metric, MetricInputs, MetricResult

COLUMN_SEPARATOR = "/"


class FunctionMetric:
    """Adapts `function(predictions, references, sources)`. Each source is None if the caller has no sources."""

    requires_sources = False

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name, self.function = name, function
        self.columns = {name: Column(name.partition(":")[2], digits=4)}

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        try:
            values = self.function(
                inputs.predictions, inputs.references, inputs.sources or [None] * len(inputs.predictions)
            )
        except (TypeError, AttributeError) as error:
            if inputs.sources:
                raise
            raise UserError(f"metric {self.name!r} failed on inputs without sources: {error}") from error
        return MetricResult(self.name, {self.name: values})


class PluginMetric:
    """Validates a plug-in's values, and names its main column `module:name` and the others `module:name/column`."""

    def __init__(self, name: str, metric: Metric) -> None:
        self.name, self.metric, self.requires_sources = name, metric, metric.requires_sources
        self.requires_references = getattr(metric, "requires_references", True)
        self.qualified_names = {
            column_name: f"{name}{COLUMN_SEPARATOR}{column_name}" if index else name
            for index, column_name in enumerate(metric.columns)
        }
        self.columns = {
            self.qualified_names[column_name]: replace(
                column, mean_of=tuple(self.qualified_names[part] for part in column.mean_of)
            )
            for column_name, column in metric.columns.items()
        }

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        column_names = [name for name, qualified in self.qualified_names.items() if qualified in inputs.column_names]
        result = self.metric.compute_scores(replace(inputs, column_names=column_names))
        if not isinstance(result, MetricResult) or not {*column_names} <= {*result.examples} <= {*self.qualified_names}:
            raise UserError(f"metric {self.name!r} must return a MetricResult with the columns {column_names}")
        examples = {
            self.qualified_names[name]: self._validate_values(values, len(inputs.predictions))
            for name, values in result.examples.items()
        }
        return replace(result, examples=examples)

    def _validate_values(self, values: Iterable[Any], expected_count: int) -> list[float]:
        requirement = f"metric {self.name!r} must return one finite number or NaN per example"
        try:
            numbers = list(map(float, values))
        except (TypeError, ValueError) as error:
            raise UserError(f"{requirement}: {error}") from error
        if len(numbers) != expected_count:
            raise UserError(f"{requirement}, got {len(numbers):,} values for {expected_count:,} examples")
        if any(map(math.isinf, numbers)):
            raise UserError(f"{requirement}, got an infinite value")
        return numbers
