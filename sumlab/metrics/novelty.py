"""Novel n-grams: the percentage of a summary's distinct n-grams that are absent from its source."""

import math

from sumlab.metrics.interface import Column, MetricInputs, MetricResult, parse_examples, transpose_rows
from sumlab.metrics.tokenization import iterate_ngrams, tokenize_words

_ORDERS = {f"novel{order}": order for order in range(1, 5)}
_COLUMNS = {name: Column(f"Novel {order}-grams (%)") for name, order in _ORDERS.items()}


class Novelty:
    columns = _COLUMNS
    requires_sources = True
    requires_references = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        """A value is NaN if the summary has fewer than n words."""
        rows = [
            {
                name: 100 * len(ngrams - source[name]) / len(ngrams) if ngrams else math.nan
                for name, ngrams in summary.items()
            }
            for summary, source in parse_examples(inputs, _collect_ngrams, _collect_ngrams)
        ]
        return MetricResult("novelty:distinct|tok:ptb-unicode|stem:no", transpose_rows(rows))


def _collect_ngrams(text: str) -> dict[str, set[tuple[str, ...]]]:
    words = tokenize_words(text)
    return {name: set(iterate_ngrams(words, order)) for name, order in _ORDERS.items()}
