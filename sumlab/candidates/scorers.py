"""Scorers: functions of a model and three aligned lists of texts that return a quality for each candidate."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from sumlab.base.errors import UserError, suggest_name
from sumlab.base.plugins import resolve_plugin
from sumlab.metrics.plugin import COLUMN_SEPARATOR
from sumlab.metrics.registry import METRICS, find_column, list_columns
lazy from sumlab.metrics import score_examples
lazy from sumlab.models.summarizer import Summarizer

type Texts = Sequence[str]
# Called as `scorer(model, sources, references, candidates)`. A higher quality is better.
type Scorer = Callable[[Summarizer, Texts, Texts, Texts], Sequence[float]]

SCORERS = {
    "one_way": "gecsum.scorers:one_way",
    "two_way": "gecsum.scorers:two_way",
    "information": "gecsum.scorers:information",
}
PERCENT_METRICS = ("rouge", "bertscore")  # as qualities they range from 0 to 1


class WeightedScorer:
    """The weighted sum of one or more scorers, each a name in `SCORERS`, a metric column or `module:name`."""

    def __init__(self, names: str | Mapping[str, float]) -> None:
        weights = {names: 1} if isinstance(names, str) else names
        if not weights:
            raise UserError("a weighted sum of scorers needs at least one scorer")
        self.terms = [(name, weight, resolve_scorer(name)) for name, weight in weights.items()]

    def __call__(self, model: Summarizer, sources: Texts, references: Texts, candidates: Texts) -> list[float]:
        """Each distinct triple of texts is scored once, so that duplicates tie exactly."""
        triples = list(zip(sources, references, candidates, strict=True))
        totals = dict.fromkeys(triples, 0.0)
        if not totals:
            return []
        columns = [list(column) for column in zip(*totals, strict=True)]
        for name, weight, scorer in self.terms:
            values = [*map(float, scorer(model, *columns))]
            if len(values) != len(totals) or not all(map(math.isfinite, values)):
                raise UserError(f"scorer {name} must return {len(totals)} finite numbers for {len(totals)} candidates")
            totals = {
                triple: total + weight * value for (triple, total), value in zip(totals.items(), values, strict=True)
            }
        return [totals[triple] for triple in triples]

    def get_plugins(self) -> list[Any]:
        """The objects whose source code determines the qualities."""
        return [scorer for _, _, scorer in self.terms]


def resolve_scorer(name: str) -> Scorer:
    if name in SCORERS:
        return resolve_plugin(SCORERS[name], {})
    plugin = resolve_plugin(name.partition(COLUMN_SEPARATOR)[0], {}) if ":" in name else None
    if plugin is None and name not in (known_names := {*SCORERS, *METRICS, *list_columns()}):
        raise UserError(f"unknown scorer {name!r}; {suggest_name(name, sorted(known_names))}")
    if _takes_model(plugin):
        return cast(Scorer, plugin)
    find_column(name)  # raises for a plug-in that is not a metric either
    return partial(_score_with_metric, name, plugin)


def _takes_model(target: Any) -> bool:
    """A scorer has four parameters. A metric is a class, an object or a function of three."""
    try:
        inspect.signature(target).bind(*range(4))
    except TypeError, ValueError:
        return False
    return not isinstance(target, type)


def _score_with_metric(
    name: str, plugin: object, model: Summarizer, sources: Texts, references: Texts, candidates: Texts
) -> list[float]:
    """`plugin` is bound so that its source code is part of cache keys."""
    metric_name, _, column = find_column(name)
    divisor = (100 if metric_name in PERCENT_METRICS else 1) * (1 if column.higher_is_better else -1)
    return [value / divisor for value in score_examples(name, candidates, references, sources)]
