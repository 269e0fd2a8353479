"""What the extractive comparison systems share."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sentmask.extractors.base import Order
from sumlab.config.schema import Config
from sumlab.data.examples import Split
from sumlab.data.segmentation import split_words
from sumlab.metrics.tokenization import iterate_ngrams
from sumlab.models.system import System
from sumlab.train.objective import Objective
from sumlab_baselines.extraction_config import EpochsConfig


def collect_ngrams(text: str, ngram_size: int) -> set[tuple[str, ...]]:
    """Return the n-grams of lower-cased words. The set is empty if `ngram_size` is 0."""
    return set(iterate_ngrams(split_words(text.lower()), ngram_size))


def order_with_blocking(sentences: Sequence[str], scores: Sequence[float], ngram_size: int) -> Order:
    """Order by descending score, except that a sentence that shares an n-gram with an accepted one is moved behind.

    Sentences beyond `len(scores)` are last. The stop count is the number of accepted sentences.
    """
    accepted, blocked = [], []
    accepted_ngrams: set[tuple[str, ...]] = set()
    for index in np.argsort(np.negative(scores), kind="stable").tolist():
        if accepted_ngrams.isdisjoint(ngrams := collect_ngrams(sentences[index], ngram_size)):
            accepted.append(index)
            accepted_ngrams |= ngrams
        else:
            blocked.append(index)
    return [*accepted, *blocked, *range(len(scores), len(sentences))], len(accepted)


class ExtractionObjective[Model: System, Item](Objective[Item]):
    """One loss term, a mean over documents, with one item for each example of `split` in each epoch."""

    model: Model
    term: str

    def __init__(self, model: Model, split: Split, stage: EpochsConfig, config: Config) -> None:
        super().__init__()
        self.model, self.split, self.seed, self.cache = model, split, config.seed, config.cache
        self.weights = {self.term: 1}
        self.pass_count, self.pass_size = stage.epochs, len(split)

    def get_denominators(self, batch: Sequence[Item]) -> dict[str, int]:
        return defaultdict(lambda: len(batch))

    def get_settings(self) -> Any:
        return self.split.fingerprint
