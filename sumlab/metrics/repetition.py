"""Repetition: the percentage of a summary's n-grams that equal an earlier n-gram of that summary."""

from sumlab.metrics.interface import Column, MetricInputs, MetricResult, transpose_rows
from sumlab.metrics.tokenization import iterate_ngrams, tokenize_words

_ORDERS = {f"repeated{order}": order for order in (2, 3, 4)}
_COLUMNS = {name: Column(f"Repeated {order}-grams (%)", higher_is_better=False) for name, order in _ORDERS.items()}


class Repetition:
    columns = _COLUMNS
    requires_sources = False
    requires_references = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        rows = [
            {name: _compute_repeated_percentage(words, order) for name, order in _ORDERS.items()}
            for words in map(tokenize_words, inputs.predictions)
        ]
        return MetricResult("repetition:ngrams|tok:ptb-unicode|stem:no", transpose_rows(rows))


def _compute_repeated_percentage(words: list[str], order: int) -> float:
    ngrams = list(iterate_ngrams(words, order))
    return 100 * (len(ngrams) - len(set(ngrams))) / max(len(ngrams), 1)
