"""Summary length in whitespace-separated words."""

from sumlab.metrics.interface import Column, MetricInputs, MetricResult
from sumlab.metrics.tokenization import separate_unspaced_characters

_COLUMNS = {"length": Column("Words", digits=1)}


class Length:
    columns = _COLUMNS
    requires_sources = False
    requires_references = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        lengths = [float(len(separate_unspaced_characters(text).split())) for text in inputs.predictions]
        return MetricResult("length:words", {"length": lengths})
