"""Entry points that validate texts and run metrics on them."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from sumlab.base.errors import UserError
from sumlab.data.records import MAX_CHARACTERS
from sumlab.metrics.evaluation import Evaluation
from sumlab.metrics.interface import MetricInputs, check_alignment
from sumlab.metrics.registry import check_metrics, find_column, get_metric, list_columns
from sumlab.metrics.tokenization import restore_line_breaks
lazy from sumlab.metrics.bootstrap import RESAMPLE_COUNT, Bootstrap, mean_statistics

MAX_SUMMARY_CHARACTERS = 200_000


def evaluate(
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    sources: Sequence[str] | None = None,
    metrics: Sequence[str] = ("rouge",),
    baseline: Sequence[str] | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score each prediction against its references. `baseline` is another system's predictions, for a paired test."""
    check_metrics(metrics)
    inputs = _create_inputs(metrics, predictions, references, sources)
    count = len(predictions)
    if not count:
        raise UserError("there are no predictions to score")
    if baseline is not None:
        check_alignment(predictions, baseline, "baseline predictions")
        inputs = replace(
            inputs,
            predictions=[*inputs.predictions, *_normalize_texts(baseline, "baseline predictions")],
            references=[*inputs.references] * 2,
            sources=[*inputs.sources] * 2,
        )

    signatures = []
    scores: dict[str, float] = {}
    intervals: dict[str, tuple[float, float]] = {}
    examples: dict[str, list[float]] = {}
    baseline_scores: dict[str, float] = {}
    p_values: dict[str, float] = {}
    for metric_name in dict.fromkeys(metrics):
        # A model that the shallow copy loads is freed with it, so it holds no GPU memory during later training.
        result = copy.copy(get_metric(metric_name)).compute_scores(inputs)
        names = list(result.examples)
        statistics = result.statistics or mean_statistics(list(result.examples.values()))
        bootstrap = Bootstrap(replace(statistics, rows=statistics.rows[:count]), seed)
        signatures.append(result.signature)
        scores.update(zip(names, bootstrap.scores.tolist(), strict=True))
        intervals.update(zip(names, bootstrap.intervals(), strict=True))
        examples.update((name, values[:count]) for name, values in result.examples.items())
        if baseline is not None:
            baseline_bootstrap = Bootstrap(replace(statistics, rows=statistics.rows[count:]), seed)
            baseline_scores.update(zip(names, baseline_bootstrap.scores.tolist(), strict=True))
            p_values.update(zip(names, bootstrap.p_values(baseline_bootstrap), strict=True))

    return Evaluation(
        metrics=scores,
        intervals=intervals,
        signature=" ".join([*signatures, f"bootstrap:{RESAMPLE_COUNT}|seed:{seed}"]),
        count=count,
        empty=sum(not prediction.strip() for prediction in inputs.predictions[:count]),
        empty_references=sum(group == [""] for group in inputs.references[:count]),
        examples=examples,
        baseline=baseline_scores,
        p_values=p_values,
        identical_to_baseline=sum(
            prediction.split() == other.split()
            for prediction, other in zip(inputs.predictions, inputs.predictions[count:], strict=False)
        ),
    )


def score_examples(
    name: str,
    predictions: Sequence[str],
    references: Sequence[str | Sequence[str]],
    sources: Sequence[str] | None = None,
) -> list[float]:
    """Return the per-example values of the column `name`, or of the main column of the metric `name`.

    An entry of `references` is one text or a list of texts. Models stay loaded for later calls.
    """
    resolved = find_column(name)
    check_alignment(predictions, references, "references")
    reference_groups = [[group] if isinstance(group, str) else group for group in references]
    inputs = _create_inputs([resolved.metric_name], predictions, reference_groups, sources)
    if not inputs.predictions:
        return []
    result = get_metric(resolved.metric_name).compute_scores(replace(inputs, column_names=resolved.stored_names))
    return list(map(fmean, zip(*(result.examples[name] for name in resolved.stored_names), strict=True)))


def _create_inputs(
    metric_names: Sequence[str],
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    sources: Sequence[str] | None,
) -> MetricInputs:
    check_alignment(predictions, references, "references")
    if sources is not None:
        check_alignment(predictions, sources, "sources")
    for name in metric_names:
        if sources is None and get_metric(name).requires_sources:
            raise UserError(f"metric {name} requires sources; give a run, or --sources FILE")
    reference_groups = [
        [text for text in _normalize_texts(group, f"references of example {number}") if text.strip()] or [""]
        for number, group in enumerate(references, 1)
    ]
    return MetricInputs(
        predictions=_normalize_texts(predictions, "predictions"),
        references=reference_groups,
        sources=[] if sources is None else _normalize_texts(sources, "sources", MAX_CHARACTERS),
        column_names=[name for name, resolved in list_columns(metric_names).items() if not resolved.column.mean_of],
    )


def _normalize_texts(texts: Sequence[str], name: str, max_characters: int = MAX_SUMMARY_CHARACTERS) -> list[str]:
    if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
        raise UserError(f"{name} must be a list of strings")
    if (length := max(map(len, texts), default=0)) > max_characters:
        raise UserError(f"{name} include a text of {length:,} characters; the limit is {max_characters:,}")
    return list(map(restore_line_breaks, texts))
