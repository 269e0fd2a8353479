"""Log-probabilities of many summaries, in batches, without dropout or gradient."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from torch import Tensor

from sumlab.data.batches import batch_by_token_budget, map_batches
from sumlab.models.backbones.base import LabelGroups
from sumlab.models.preprocessors.base import Source
from sumlab.runtime.devices import get_train_token_budget

if TYPE_CHECKING:  # that module imports this one
    from sumlab.models.summarizer import Scores, Summarizer


def score_in_batches(
    model: Summarizer,
    sources: Sequence[Source],
    labels: LabelGroups,
    reduce: Callable[[Scores], Tensor],
    temperature: float = 1,
) -> list[list]:
    """For each source, the rows of `reduce(scores)` that belong to its summaries."""
    token_counts = [len(source.token_ids) + sum(map(len, group)) for source, group in zip(sources, labels, strict=True)]

    def score_batch(batch: Sequence[int]) -> list[list]:
        groups = [labels[index] for index in batch]
        if not any(groups):
            return [[] for _ in groups]
        values = reduce(model.score_labels([sources[index] for index in batch], groups, temperature))
        return [row[: len(group)] for row, group in zip(values.tolist(), groups, strict=True)]

    with model.inference_mode():
        batches = batch_by_token_budget(token_counts, get_train_token_budget(model.machine, model.device))
        return map_batches(batches, score_batch)


def score_summaries(
    model: Summarizer, sources: Sequence[Source], summaries: Sequence[Sequence[str]], length_penalty: float
) -> list[list[float]]:
    """Each summary's log-probability over its length to the power `length_penalty`."""
    labels = [model.preprocessor.tokenize_summaries(*pair) for pair in zip(sources, summaries, strict=True)]
    return score_in_batches(
        model, sources, labels, lambda scores: scores.log_probs.sum(2) / scores.mask.sum(2) ** length_penalty
    )


def score_pairs(
    model: Summarizer, sources: Sequence[str], summaries: Sequence[str], length_penalty: float = 1
) -> list[float]:
    """`score_summaries` for aligned pairs of texts. A source that occurs several times is encoded once."""
    groups: dict[str, list[str]] = {}
    for source, summary in zip(sources, summaries, strict=True):
        groups.setdefault(source, []).append(summary)
    documents = model.preprocessor.tokenize_sources(list(groups))
    scores = dict(
        zip(groups, map(iter, score_summaries(model, documents, list(groups.values()), length_penalty)), strict=True)
    )
    return [next(scores[source]) for source in sources]
