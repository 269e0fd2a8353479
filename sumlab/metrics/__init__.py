"""Summary metrics, with per-example values, confidence intervals and paired tests."""

from sumlab.metrics.evaluation import Evaluation
from sumlab.metrics.interface import Column, Metric, MetricInputs, MetricResult
from sumlab.metrics.scoring import evaluate, score_examples

__all__ = ["Column", "Evaluation", "Metric", "MetricInputs", "MetricResult", "evaluate", "score_examples"]
